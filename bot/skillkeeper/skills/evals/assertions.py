"""An assertion as `evals.json` has it: a sentence, or an object with a type."""

import json
from typing import Any, get_args

from skillkeeper.skills.cases import Assertion, Kind
from skillkeeper.skills.evals.fields import Fields, first, workspace_path
from skillkeeper.skills.evals.patterns import checked

_CODE_KINDS = [kind for kind in get_args(Kind) if kind not in ("judged", "tool_order")]
_OTHER_RUNNERS_OPTIONS = {"weight", "flags", "case_sensitive", "ignore_case", "min", "max", "input_match"}


def assertion_in(given: Any) -> Assertion:
    fields = given if isinstance(given, dict) else {"text": given}
    stated = str(fields.get("type", "")).strip().lower().replace("-", "_")
    kind = stated.replace("not_", "", 1)
    if kind in _CODE_KINDS and (fields.keys() & {"value", "pattern", "path"}):
        return _graded_by_code(kind, fields, negated=kind != stated)
    sentence = first(fields, "text", "description")
    if isinstance(sentence, str) and sentence.strip() and "value" not in fields:
        return Assertion("judged", sentence.strip())
    if stated and kind not in _CODE_KINDS:
        raise ValueError(
            f"has an assertion of unknown type `{stated}`; the types are {', '.join(_CODE_KINDS)}"
        )
    raise ValueError(
        f"has an assertion that is neither a sentence nor a type and value: {json.dumps(given)[:80]}"
    )


def unread_options(given: Any) -> set[str]:
    return _OTHER_RUNNERS_OPTIONS & given.keys() if isinstance(given, dict) else set()


def _graded_by_code(kind: Any, fields: Fields, negated: bool) -> Assertion:
    value, path = first(fields, "value", "pattern", default=""), str(fields.get("path", ""))
    if kind == "file_exists":
        value, path = "", path or str(value)
    elif kind != "json":
        if not isinstance(value, str | int | float) or (value == "" and kind != "equals"):
            raise ValueError(f"has a `{kind}` assertion whose `value` is not text")
        value = value if isinstance(value, str) else json.dumps(value)
    return Assertion(
        kind,
        checked(value) if kind == "regex" else value,
        workspace_path(path) if kind.startswith("file_") else path,
        negated,
    )
