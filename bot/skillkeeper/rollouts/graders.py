"""Grading a run: by code where an assertion is an object, and by a model where it is a sentence."""

import json
import posixpath
from collections.abc import Callable, Iterator
from contextlib import nullcontext, suppress
from itertools import islice
from math import fsum
from typing import Any, NamedTuple

import regex

from skillkeeper.environments.environment import Environment, MissingDependency
from skillkeeper.errors import ReplyError
from skillkeeper.models.client import Models
from skillkeeper.rollouts import mismatches
from skillkeeper.rollouts.command_grader import failed_command
from skillkeeper.rollouts.files import MAX_GRADED_BYTES, require_gradable
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.judging.ruling import judge
from skillkeeper.rollouts.trajectory import Grade, Trajectory
from skillkeeper.rollouts.workspace import Workspace
from skillkeeper.rollouts.workspace_copy import copy_of
from skillkeeper.skills.cases import Assertion
from skillkeeper.skills.tool_names import is_same_tool
from skillkeeper.state.case_reports import Mismatch

REGEX_TIMEOUT_S = 2


class UnmetAssertion(NamedTuple):
    assertion: Assertion
    said: str
    """In short, as the writers of edits are told."""
    mismatch: Mismatch


Unmet = list[UnmetAssertion]

_SCRIPT_RUN = regex.compile(
    r"""(?:^shell: |[;&|(\n] *|\b(?:python[\d.]*|node|bun|(?:ba)?sh|run) +)["']?"""
    r"([\w${}./-]{1,300}\.(?:py|[cm]?js|ts|sh))\b",
    regex.MULTILINE,
)
_UNFINISHED = {
    "step_limit": "The agent ran out of steps.",
    "loop": "The agent repeated one step without end.",
    "overfull": "The agent wrote more than its workspace may hold.",
}


def grade(
    models: Models,
    job: Job,
    trajectory: Trajectory,
    sandbox: Workspace,
    for_the_judge: Trajectory | None = None,
) -> Grade:
    """A failure that a missing package may have caused says nothing about the skill."""
    lack = _lack_behind(trajectory, sandbox.environment)

    def ask_the_judge(judged: list[Assertion], files: Workspace) -> Unmet:
        return _judged(models, job, judged, for_the_judge or trajectory, files)

    if trajectory.ending != "answered":
        graded = Grade(score=0, unmet=(_UNFINISHED[trajectory.ending],))
    else:
        try:
            unmet = _unmet(job, trajectory, sandbox, ask_the_judge, job.pass_or_fail or bool(lack))
        except ReplyError as error:
            return Grade.lost_to(error)
        missed = fsum(each.assertion.weight for each in unmet)
        graded = Grade(
            score=1 - missed / fsum(each.weight for each in job.case.assertions),
            unmet=tuple(each.said for each in unmet),
            mismatches=tuple(each.mismatch for each in unmet),
        )
    if graded.failed and lack:
        return Grade(
            score=None, unmet=(f"The run failed for want of something: {lack}.",), loss="environment"
        )
    return graded


def _unmet(
    job: Job,
    trajectory: Trajectory,
    sandbox: Workspace,
    ask_the_judge: Callable[[list[Assertion], Workspace], Unmet],
    one_failure_decides: bool,
) -> Unmet:
    """Code goes first. The judge is not paid if code cannot grade the run, or has already decided it."""
    judged = [each for each in job.case.assertions if each.kind == "judged"]
    commands = [each for each in job.case.assertions if each.kind == "command"]
    others = [each for each in job.case.assertions if each.kind not in ("judged", "command")]
    failed = [
        UnmetAssertion(each, str(each), mismatch)
        for each in others
        if (mismatch := _mismatch(each, trajectory, sandbox))
    ]

    def rulings_on(files: Workspace) -> Unmet:
        is_decided = one_failure_decides and failed
        return ask_the_judge(judged, files) if judged and not is_decided else []

    def run_commands() -> None:
        for each in commands:
            if done := failed_command(each, job, trajectory.answer, sandbox):
                failed.append(UnmetAssertion(each, str(each), mismatches.of_command(each, done)))

    # A command can change the files, and the judge must see them as the agent left them.
    with copy_of(sandbox) if judged and commands else nullcontext(sandbox) as as_left:
        if as_left:
            run_commands()
            rulings = rulings_on(as_left)
        else:
            rulings = rulings_on(sandbox)
            run_commands()
    return [*rulings, *failed]


def _lack_behind(trajectory: Trajectory, environment: Environment) -> MissingDependency | None:
    """A script may catch the error, so it is enough to have run one that asks for what is missing."""
    commands = "\n".join(step.action for step in trajectory.tool_steps if step.tool == "shell")
    ran = {posixpath.basename(path) for path in _SCRIPT_RUN.findall(commands)}
    unserved = (each for each in environment.lacking if posixpath.basename(each.file) in ran)
    return environment.explains(trajectory.printed) or next(unserved, None)


def _judged(
    models: Models, job: Job, assertions: list[Assertion], trajectory: Trajectory, sandbox: Workspace
) -> Unmet:
    """Whatever the judge's reply lacked, it was not the agent's reply."""
    try:
        return [
            UnmetAssertion(each, f"{each} ({reason})", mismatches.of_judge(each, reason))
            for each, reason in judge(models, job, assertions, trajectory, sandbox)
        ]
    except ReplyError as error:
        if error.loss in ("outage", "machine"):
            raise
        raise ReplyError(error.cause, error.remedy, "grader") from error


def _mismatch(assertion: Assertion, trajectory: Trajectory, sandbox: Workspace) -> Mismatch | None:
    """None if it holds. A missing file never does, or writing nothing would pass "it does not say X"."""
    lacks_its_file = assertion.target == "file" and not sandbox.files(assertion.path)
    least, most = assertion.times or (1, None)
    count = _count(assertion, trajectory, sandbox)
    holds = not lacks_its_file and (least <= count and (most is None or count <= most)) != assertion.negated
    return None if holds else mismatches.of_code(assertion, trajectory, sandbox, count)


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
            require_gradable(files := sandbox.files(assertion.path))
            return any(file.contains(value.encode()) for file in files)
        case "tool_used":
            return len(_calls(assertion, trajectory))
        case "tool_order":
            before, after = (_calls(each, trajectory) for each in value)
            return bool(before and after and before[0] < after[0])
    raise ValueError(f"`{assertion.kind}` has a grader of its own.")


def _target(assertion: Assertion, trajectory: Trajectory, sandbox: Workspace) -> str:
    match assertion.target:
        case "file":
            require_gradable(files := sandbox.files(assertion.path), MAX_GRADED_BYTES)
            return "\n".join(file.read().decode(errors="replace") for file in files)
        case "created":
            return "\n".join(file.name for file in sandbox.created())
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
