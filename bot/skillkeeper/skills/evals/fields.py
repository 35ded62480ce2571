"""The values of an entry. A wrong one raises ValueError with the end of a sentence about its case."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from skillkeeper.skills.evals.limits import MAX_DEEP_WILDCARDS, MAX_NAME_BYTES, MAX_NUMBER, MAX_PATH_BYTES
from skillkeeper.skills.skill import stays_inside

Fields = Mapping[str, Any]

LEAST_WEIGHT = 0.001


def first(fields: Fields, *keys: str, default: Any = None) -> Any:
    return next((fields[key] for key in keys if fields.get(key) is not None), default)


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value in (None, "") else [value]


def as_text(value: Any, name: str) -> str:
    if value is None or value == "":
        raise ValueError(f"has no `{name}`")
    if not isinstance(value, str | int | float):
        raise ValueError(f"has a `{name}` that is not text")
    return value if isinstance(value, str) else json.dumps(value)


def as_fields(value: Any, name: str) -> Fields:
    if not isinstance(value, dict | None):
        raise ValueError(f"has a `{name}` that is not a set of keys and values")
    return value or {}


def text(fields: Fields, key: str) -> str:
    return as_text(fields.get(key), key)


def prompt_in(fields: Fields) -> str:
    if not isinstance(prompt := first(fields, "prompt", "query"), str) or not prompt.strip():
        raise ValueError("has no `prompt`")
    return prompt


def flag(fields: Fields, key: str, default: bool = False) -> bool:
    if (word := str(first(fields, key, default=default)).lower()) not in ("true", "false"):
        raise ValueError(f"has a `{key}` that is not true or false")
    return word == "true"


def number(fields: Fields, key: str, default: float) -> float:
    with suppress(ValueError):
        if 0 <= (found := float(str(first(fields, key, default=default)))) <= MAX_NUMBER:
            return found
    raise ValueError(f"has a `{key}` that is not a number from 0 to {MAX_NUMBER:,}")


def weight_in(fields: Fields) -> float:
    if (weight := number(fields, "weight", 1)) < LEAST_WEIGHT:
        raise ValueError(f"has a `weight` below {LEAST_WEIGHT}")
    return weight


def workspace_path(path: str) -> str:
    """A file's name, or a glob."""
    parts = (path := path.removeprefix("./")).encode().split(b"/")
    if not stays_inside(path):
        raise ValueError(f"has a `path` that is not inside the workspace: {path[:80]}")
    if max(map(len, parts)) > MAX_NAME_BYTES or len(path.encode()) > MAX_PATH_BYTES:
        raise ValueError(f"has a `path` that is too long: {path[:80]}")
    if parts.count(b"**") > MAX_DEEP_WILDCARDS:
        raise ValueError(f"has a `path` with more than {MAX_DEEP_WILDCARDS} `**`")
    return path
