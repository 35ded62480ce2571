"""Grading a run: by code where an assertion is an object, and by a model where it is a sentence."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import regex

from skillkeeper.errors import ReplyError
from skillkeeper.models.client import Models
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.judge import judge
from skillkeeper.rollouts.trajectory import Grade, Trajectory
from skillkeeper.rollouts.workspace import Workspace, content_of
from skillkeeper.skills.cases import Assertion

REGEX_TIMEOUT_S = 2

_UNFINISHED = {
    "step_limit": "The agent ran out of steps.",
    "loop": "The agent repeated one step without end.",
    "timeout": "The agent ran out of time.",
}


def grade(models: Models, job: Job, trajectory: Trajectory, sandbox: Workspace) -> Grade:
    case = job.case
    if trajectory.ending != "answered":
        return Grade(score=0, unmet=(_UNFINISHED[trajectory.ending],))
    judged = [assertion for assertion in case.assertions if assertion.kind == "judged"]
    by_code = [assertion for assertion in case.assertions if assertion.kind != "judged"]
    try:
        # Commands come last, since they can change the files that the rest look at.
        unmet = judge(models, job, judged, trajectory, sandbox.files_written()) if judged else []
        for assertion in sorted(by_code, key=lambda each: each.kind == "command"):
            if _holds(assertion, trajectory, sandbox) == assertion.negated:
                unmet.append(str(assertion))
    except ReplyError as error:
        return Grade(score=None, unmet=(str(error),))
    return Grade(score=1 - len(unmet) / len(case.assertions), unmet=tuple(unmet))


def _holds(assertion: Assertion, trajectory: Trajectory, sandbox: Workspace) -> bool:
    value, answer = assertion.value, trajectory.answer
    match assertion.kind:
        case "contains":
            return value in answer
        case "equals":
            return bool(value.strip() == answer.strip())
        case "regex":
            return _searches(value, answer)
        case "json":
            return any(value == "" or _includes(found, value) for found in _json_values(answer))
        case "file_exists":
            return bool(sandbox.files(assertion.path))
        case "file_contains":
            return any(value.encode() in content_of(file) for file in sandbox.files(assertion.path))
        case "tool_used":
            return any(step.tool == value and step.status != "invalid" for step in trajectory.tool_steps)
        case _:
            if (status := sandbox.run("bash", "-c", value, stdin=answer).status) is None:
                raise ReplyError("A `command` assertion ran out of time.", "Make it quicker.")
            return status == 0


def _searches(pattern: str, text: str) -> bool:
    try:
        return bool(regex.search(pattern, text, timeout=REGEX_TIMEOUT_S))
    except TimeoutError as error:
        raise ReplyError(f"A `regex` assertion ran for over {REGEX_TIMEOUT_S} s.", "Simplify it.") from error


def _json_values(answer: str) -> Iterator[Any]:
    for text in (answer, *regex.findall(r"(?s)```(?:json)?\n(.*?)```", answer)):
        with suppress(ValueError, RecursionError):
            yield json.loads(text)


def _includes(found: Any, wanted: Any) -> bool:
    """Objects may have further keys; everything else must be equal."""
    if isinstance(wanted, dict):
        return isinstance(found, dict) and all(
            k in found and _includes(found[k], v) for k, v in wanted.items()
        )
    if isinstance(wanted, list):
        return isinstance(found, list) and len(found) == len(wanted) and all(map(_includes, found, wanted))
    return bool(found == wanted) and isinstance(found, bool) == isinstance(wanted, bool)
