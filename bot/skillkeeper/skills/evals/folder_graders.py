"""The graders of a case folder, as assertions."""

import re
from dataclasses import dataclass, replace
from typing import Any

from skillkeeper.skills.cases import Assertion, AssertionTarget
from skillkeeper.skills.evals.fields import (
    Fields,
    as_text,
    first,
    flag,
    number,
    text,
    weight_in,
    workspace_path,
)
from skillkeeper.skills.evals.keys import LeftOutError
from skillkeeper.skills.evals.patterns import from_javascript
from skillkeeper.skills.evals.reading import EvalCollector

_OPTIONS = {
    "llm": ("criteria", "focus"),
    "regex": ("pattern", "flags", "match", "target"),
    "tool_used": ("tool", "input_match", "min", "max"),
    "tool_order": ("before", "after"),
    "file_exists": ("path", "exists"),
}
_INNER_OPTIONS = {
    **dict.fromkeys(("target", "focus"), frozenset({"source", "path"})),
    **dict.fromkeys(("before", "after"), frozenset({"tool", "input_match"})),
}
_TARGETS: dict[str, AssertionTarget] = {"last_message": "answer", "trace": "trace", "files": "created"}
_SUBJECTS = {
    "answer": "The answer, taken by itself,",
    "trace": "The run",
    "created": "The list of files written",
    "file": "The file {}",
}


@dataclass(frozen=True)
class Grader:
    path: str
    fields: Fields
    body: str = ""

    def content(self, key: str) -> str:
        return as_text(first(self.fields, key, default=self.body), key)


def trigger_of(grader: Grader, skill: str) -> bool | None:
    """Whether it wants this skill loaded. None if it is about something else."""
    fields = grader.fields
    if (fields.get("type"), fields.get("tool")) != ("tool_used", "Skill"):
        return None
    pattern = str(first(fields, "input_match", default=skill)).replace("\\-", "-").replace("\\b", " ")
    least, most = _times(fields)
    if skill not in re.findall(r"[\w-]+", pattern) or (least == 0 and most != 0):
        return None
    return least > 0


def vet(grader: Grader, reading: EvalCollector) -> None:
    """A case is not scored on fewer graders than it has."""
    fields, part = grader.fields, f"a grader ({reading.named(grader.path)})"
    if "mock_calls" in (fields.get("target"), fields.get("focus")):
        raise LeftOutError("grades `mock_calls`, and no mock is run")
    if fields.get("type") == "baseline":
        raise LeftOutError("has a `baseline` grader, and the judge is shown no baseline")
    if options := _OPTIONS.get(str(fields.get("type"))):
        reading.vet(fields, {"type", "weight", *options}, part)
    for key, read in _INNER_OPTIONS.items():
        if isinstance(inner := fields.get(key), dict):
            reading.vet(inner, read, part)


def assertion_of(grader: Grader, reading: EvalCollector) -> Assertion:
    assertion = _unweighted(grader)
    for call in {"tool_used": [assertion], "tool_order": assertion.value}.get(assertion.kind, ()):
        reading.note_missing_tool(call, "the grader", grader.path)
    return replace(assertion, weight=weight_in(grader.fields))


def _unweighted(grader: Grader) -> Assertion:
    fields = grader.fields
    match stated := text(fields, "type"):
        case "llm":
            target, path = _target(fields, "focus")
            statement = (
                f"{_SUBJECTS[target].format(path)} passes this rubric:\n{grader.content('criteria').strip()}"
            )
            return Assertion("judged", statement, path)
        case "regex":
            return _regex(grader)
        case "tool_used":
            return replace(_call(fields, "tool"), times=_times(fields))
        case "tool_order":
            return Assertion("tool_order", tuple(_call(fields.get(key), key) for key in ("before", "after")))
        case "file_exists":
            path, wanted = workspace_path(text(fields, "path")), flag(fields, "exists", default=True)
            return Assertion("file_exists", path=path, negated=not wanted, target="created")
    raise ValueError(f"has the unknown type `{stated}`; the types are {', '.join(_OPTIONS)}")


def _regex(grader: Grader) -> Assertion:
    pattern = from_javascript(grader.content("pattern"), str(first(grader.fields, "flags", default="")))
    target, path = _target(grader.fields, "target")
    mode = str(first(grader.fields, "match", default="contains"))
    if not (found := re.fullmatch(r"(not_)?contains|count: ?(\d{1,9})", mode)):
        raise ValueError(f"has the `match` {mode}, not contains, not_contains or count:N")
    times = (int(found[2]), int(found[2])) if found[2] else None
    return Assertion("regex", pattern, path, negated=bool(found[1]), target=target, times=times)


def _target(fields: Fields, key: str) -> tuple[AssertionTarget, str]:
    given = first(fields, key, default="last_message")
    if isinstance(given, dict) and given.get("source") == "file":
        return "file", workspace_path(text(given, "path"))
    if str(given) not in _TARGETS:
        raise ValueError(f"has a `{key}` that is not a file, nor one of {', '.join(_TARGETS)}")
    return _TARGETS[given], ""


def _call(given: Any, key: str) -> Assertion:
    fields = given if isinstance(given, dict) else {"tool": as_text(given, key)}
    pattern = from_javascript(text(fields, "input_match")) if fields.get("input_match") else ""
    return Assertion("tool_used", text(fields, "tool"), arguments=pattern)


def _times(fields: Fields) -> tuple[int, int | None]:
    least = int(number(fields, "min", 1))
    most = None if fields.get("max") is None else int(number(fields, "max", 0))
    if most is not None and most < least:
        raise ValueError(f"has a `max` below its `min`, which is {least}")
    return least, most
