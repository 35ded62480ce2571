"""An assertion as `evals.json` has it: a sentence, or an object with a type."""

import json
import re
from dataclasses import replace
from typing import Any, get_args

import regex

from skillkeeper.skills.cases import Assertion, AssertionKind
from skillkeeper.skills.evals.fields import Fields, first, flag, weight_in, workspace_path
from skillkeeper.skills.evals.keys import LeftOutError, one_of
from skillkeeper.skills.evals.patterns import checked, from_javascript
from skillkeeper.skills.evals.reading import EvalCollector

_CODE_KINDS = [kind for kind in get_args(AssertionKind) if kind not in ("judged", "tool_order")]
_JUDGED_KEYS = frozenset({"type", "text", "description", "weight"})
_CODE_KEYS = _JUDGED_KEYS | {"value", "pattern", "path", "negate", "ignore_case", "case_sensitive"}
_NEGATIVE = re.compile(r"(^|_)(not|no|never)(_|$)|negat|absen|forbid|exclu")


def assertion_in(given: Any, reading: EvalCollector) -> Assertion:
    fields = given if isinstance(given, dict) else {"text": given}
    stated = str(fields.get("type", "")).strip().lower().replace("-", "_")
    kind = stated.replace("not_", "", 1)
    if kind in _CODE_KINDS and (fields.keys() & {"value", "pattern", "path"}):
        reading.vet(fields, _CODE_KEYS | ({"flags"} if kind == "regex" else set()), "an assertion")
        assertion = _graded_by_code(kind, fields, negated=(kind != stated) != flag(fields, "negate"))
        return replace(
            _in_any_case(assertion) if _ignores_case(fields) else assertion, weight=weight_in(fields)
        )
    sentence = first(fields, "text", "description")
    if isinstance(sentence, str) and sentence.strip() and fields.keys().isdisjoint({"value", "pattern"}):
        if kind in _CODE_KINDS and "text" in fields:
            raise ValueError(f"has a `{stated}` assertion with `text`, probably for `value`")
        if _NEGATIVE.search(stated):
            raise LeftOutError(
                f"has a sentence of type `{stated}`, and a sentence is judged only as it stands"
            )
        reading.vet(fields, _JUDGED_KEYS, "an assertion")
        return Assertion("judged", sentence.strip(), weight=weight_in(fields))
    if stated and kind not in _CODE_KINDS:
        raise ValueError(
            f"has an assertion of unknown type `{stated}`; the types are {', '.join(_CODE_KINDS)}"
        )
    raise ValueError(
        f"has an assertion that is neither a sentence nor a type and value: {json.dumps(given)[:80]}"
    )


def _graded_by_code(kind: Any, fields: Fields, negated: bool) -> Assertion:
    one_of(fields, "value", "pattern", *(("path",) if kind == "file_exists" else ()))
    value, path = first(fields, "value", "pattern", default=""), str(fields.get("path") or "")
    if path and not kind.startswith("file_"):
        raise LeftOutError(f"has a `{kind}` assertion with a `path`, which only the `file_` types take")
    if kind == "file_exists":
        value, path = "", path or str(value)
    elif kind != "json":
        if not isinstance(value, str | int | float) or (value == "" and kind != "equals"):
            raise ValueError(f"has a `{kind}` assertion whose `value` is not text")
        value = value if isinstance(value, str) else json.dumps(value)
    if kind == "regex":
        value = from_javascript(value, str(fields["flags"])) if fields.get("flags") else checked(value)
    return Assertion(kind, value, workspace_path(path) if kind.startswith("file_") else path, negated)


def _ignores_case(fields: Fields) -> bool:
    said = {flag(fields, "ignore_case")} if fields.get("ignore_case") is not None else set()
    said |= {not flag(fields, "case_sensitive")} if fields.get("case_sensitive") is not None else set()
    if len(said) > 1:
        raise ValueError("has an `ignore_case` that contradicts its `case_sensitive`")
    return True in said


def _in_any_case(assertion: Assertion) -> Assertion:
    match assertion.kind:
        case "contains":
            return replace(assertion, ignore_case=True)
        case "regex":
            return replace(assertion, value=checked(f"(?i){assertion.value}"))
        case "equals":
            whole = rf"(?i)\A\s*{regex.escape(assertion.value.strip())}\s*\Z"
            return replace(assertion, kind="regex", value=checked(whole))
    raise LeftOutError(f"has a `{assertion.kind}` assertion that ignores case, which that type cannot")
