"""What all tables of the config share."""

from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import ConfigDict, Field, model_validator

from skillkeeper.records import Record

CONFIG_FILE = "skillkeeper.toml"

Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class Section(Record):
    model_config = ConfigDict(use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                near = get_close_matches(key, cls.model_fields, n=1)
                hint = f"did you mean `{near[0]}`?" if near else f"use one of {', '.join(cls.model_fields)}"
                raise ValueError(f"unknown key `{key}`; {hint}")
        return given
