"""Gathers a run's exhibits."""

import re
from collections.abc import Collection, Iterator, Sequence

from skillkeeper.redaction import without_keys
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.judging.blinding import Blindfold
from skillkeeper.rollouts.judging.exhibit import Exhibit
from skillkeeper.rollouts.judging.files import Files
from skillkeeper.rollouts.judging.relevance import Mentions
from skillkeeper.rollouts.trajectory import Step, Trajectory
from skillkeeper.skills.cases import Assertion

SHORTEST_REPEAT = 200

_CUT = re.compile(r"^\[\.\.\. \d+ (?:bytes|characters) left out \.\.\.\]$", re.MULTILINE)


def gather(job: Job, assertions: Sequence[Assertion], trajectory: Trajectory, files: Files) -> list[Exhibit]:
    stated = Mentions("\n".join(f"{each} {each.path}" for each in assertions))
    asked = Mentions(f"{job.case.prompt}\n{job.case.expected_output}")
    named = stated.paths | asked.paths | Mentions(trajectory.answer[:10_000]).paths
    written = [*files.exhibits(lambda path: 0 if path in stated else 1 if path in asked else 2, named)]
    blindfold = Blindfold(job.skill, {*files.now, *files.at_start})
    texts = {each.text for each in written if not each.is_aside and len(each.text) >= SHORTEST_REPEAT}
    calls = "\n".join(_lines([blindfold.on(step) for step in trajectory.tool_steps], texts))
    return [
        _recorded("tool calls", "Tool calls", without_keys(calls) or "None."),
        _recorded("answer", "The answer", without_keys(trajectory.answer)),
        *written,
    ]


def _recorded(name: str, heading: str, text: str) -> Exhibit:
    return Exhibit(
        name, heading, text, gap="the middle of a long output was not kept" * bool(_CUT.search(text))
    )


def _lines(steps: Sequence[Step], file_texts: Collection[str]) -> Iterator[str]:
    for number, step in enumerate(steps, start=1):
        if isinstance(content := step.arguments.get("content"), str) and content in file_texts:
            step = step.model_copy(update={"arguments": {**step.arguments, "content": "[as in the file]"}})
        yield f"[{number}] {step.action}"
        if step.observation:
            yield f"->\n{step.observation}"
