"""Grading a run: by code where an assertion is an object, and by a model where it is a sentence."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from math import fsum
from typing import Any

import regex

from skillkeeper.errors import ReplyError
from skillkeeper.models.client import Models
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.judge import judge
from skillkeeper.rollouts.trajectory import Grade, Trajectory
from skillkeeper.rollouts.workspace import Workspace, content_of
from skillkeeper.skills.cases import Assertion
from skillkeeper.skills.tool_names import is_same_tool

REGEX_TIMEOUT_S = 2

_UNFINISHED = {
    "step_limit": "The agent ran out of steps.",
    "loop": "The agent repeated one step without end.",
}


def grade(models: Models, job: Job, trajectory: Trajectory, sandbox: Workspace) -> Grade:
    """A failure that a missing package may have caused says nothing about the skill."""
    graded = _by_assertions(models, job, trajectory, sandbox)
    printed = "\n".join(step.observation for step in trajectory.tool_steps if step.tool != "read_file")
    if graded.failed and (lack := sandbox.environment.explains(printed)):
        return Grade(
            score=None, unmet=(f"The run failed for want of something: {lack}.",), loss="environment"
        )
    return graded


def _by_assertions(models: Models, job: Job, trajectory: Trajectory, sandbox: Workspace) -> Grade:
    assertions = job.case.assertions
    if trajectory.ending == "timeout":
        return Grade(score=None, unmet=("The agent ran out of time.",), loss="timeout")
    if trajectory.ending != "answered":
        return Grade(score=0, unmet=(_UNFINISHED[trajectory.ending],))
    judged = [assertion for assertion in assertions if assertion.kind == "judged"]
    by_code = [assertion for assertion in assertions if assertion.kind != "judged"]
    try:
        files = sandbox.files_written(first=[assertion.path for assertion in judged if assertion.path])
        unmet = judge(models, job, judged, trajectory, files) if judged else []
        # Commands come last, since they can change the files that the rest look at.
        by_code.sort(key=lambda each: each.kind == "command")
        unmet += [(each, str(each)) for each in by_code if not is_met(each, trajectory, sandbox)]
    except ReplyError as error:
        return Grade.lost_to(error)
    lost = fsum(assertion.weight for assertion, _ in unmet) / fsum(each.weight for each in assertions)
    return Grade(score=1 - lost, unmet=tuple(said for _, said in unmet))


def is_met(assertion: Assertion, trajectory: Trajectory, sandbox: Workspace) -> bool:
    if assertion.target == "file" and not sandbox.files(assertion.path):
        return False  # or writing nothing would pass "the file does not say X"
    least, most = assertion.times or (1, None)
    count = _count(assertion, trajectory, sandbox)
    return (least <= count and (most is None or count <= most)) != assertion.negated


def _count(assertion: Assertion, trajectory: Trajectory, sandbox: Workspace) -> int:
    """How often what it looks for is there. Most kinds can only say 0 or 1."""
    value, answer = assertion.value, trajectory.answer
    match assertion.kind:
        case "contains":
            return value.lower() in answer.lower() if assertion.ignore_case else value in answer
        case "equals":
            return bool(value.strip() == answer.strip())
        case "regex":
            enough = (assertion.times[1] or assertion.times[0]) + 1 if assertion.times else 1
            return _matches(value, _target(assertion, trajectory, sandbox), enough)
        case "json":
            return any(value == "" or _includes(found, value) for found in _json_values(answer))
        case "file_exists":
            return len((sandbox.created if assertion.target == "created" else sandbox.files)(assertion.path))
        case "file_contains":
            return any(value.encode() in content_of(file) for file in sandbox.files(assertion.path))
        case "tool_used":
            return len(_calls(assertion, trajectory))
        case "tool_order":
            before, after = (_calls(each, trajectory) for each in value)
            return bool(before and after and before[0] < after[0])
        case _:
            return _succeeds(value, answer, sandbox)


def _succeeds(command: str, answer: str, sandbox: Workspace) -> bool:
    done = sandbox.run("bash", "-c", command, stdin=answer)
    if done.status is None:
        raise ReplyError("A `command` assertion ran out of time.", "Make it quicker.", "grader")
    if done.status and (lack := sandbox.environment.explains(done.output + done.errors)):
        raise ReplyError(
            f"A `command` assertion could not run: {lack}.", "See docs/environments.md.", "environment"
        )
    return done.status == 0


def _target(assertion: Assertion, trajectory: Trajectory, sandbox: Workspace) -> str:
    match assertion.target:
        case "file":
            return "\n".join(
                content_of(file).decode(errors="replace") for file in sandbox.files(assertion.path)
            )
        case "created":
            return "\n".join(file.relative_to(sandbox.workspace).as_posix() for file in sandbox.created())
        case "trace":
            return "\n".join(step.model_dump_json() for step in trajectory.steps)
    return trajectory.answer


def _calls(wanted: Assertion, trajectory: Trajectory) -> list[int]:
    return [
        number
        for number, step in enumerate(trajectory.tool_steps)
        if step.status != "invalid"
        and is_same_tool(wanted.value, step.tool)
        and _matches(wanted.arguments, json.dumps(step.arguments, separators=(",", ":"), ensure_ascii=False))
    ]


def _matches(pattern: str, text: str, enough: int = 1) -> int:
    try:
        return sum(1 for _ in islice(regex.finditer(pattern, text, timeout=REGEX_TIMEOUT_S), enough))
    except TimeoutError as error:
        raise ReplyError(
            f"A `regex` assertion ran for over {REGEX_TIMEOUT_S} s.", "Simplify it.", "grader"
        ) from error
    except MemoryError as error:
        raise ReplyError("A `regex` assertion ran out of memory.", "Simplify it.", "grader") from error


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
