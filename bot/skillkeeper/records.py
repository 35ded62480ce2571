"""Frozen, validated records, and the digests that name them."""

import hashlib
import json
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import to_jsonable_python


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, allow_inf_nan=False)

    @classmethod
    def model_json_schema(cls, *arguments: Any, **options: Any) -> dict[str, Any]:
        cls.model_rebuild()  # left to pydantic, this fails if another thread builds the record meanwhile
        return super().model_json_schema(*arguments, **options)


def digest(*parts: object) -> str:
    """A name for the content of `parts` that is the same on every machine."""
    text = json.dumps(to_jsonable_python(parts, bytes_mode="hex"), sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def describe_invalid(error: ValidationError) -> str:
    problems = (
        (
            ".".join(map(str, problem["loc"])),
            problem["msg"].removeprefix("Value error, ").replace("valid tuple", "list"),
        )
        for problem in error.errors()[:3]
    )
    return "; ".join(f"{where}: {what}" if where else what for where, what in problems)


def without_surrogates(value: Any) -> Any:
    """File names and JSON escapes can hold half a surrogate pair, which can be neither sent nor stored."""
    return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
