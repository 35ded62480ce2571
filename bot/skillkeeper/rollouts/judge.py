"""Grading sentences with a model that sees neither the skill nor which version of it was run."""

import re
from collections.abc import Iterable, Sequence
from itertools import groupby, islice

from skillkeeper.models.client import Models
from skillkeeper.models.structured import Sentences
from skillkeeper.records import Record
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.trajectory import Step, Trajectory
from skillkeeper.skills.cases import Assertion
from skillkeeper.templates import prompt

MAX_FILES_SHOWN = 10
SHORTEST_TELLING_LINE = 12
_LINE_NUMBER = re.compile(r"^(?:/skill/[^:]+:)?(?:\s*\d+[:\t])?")  # as grep and cat -n add


class Ruling(Record):
    number: int
    evidence: Sentences
    holds: bool


class Judgement(Record):
    rulings: list[Ruling]


def judge(
    models: Models,
    job: Job,
    assertions: Sequence[Assertion],
    trajectory: Trajectory,
    files: Iterable[tuple[str, str]],
) -> list[tuple[Assertion, str]]:
    """The assertions that do not hold, each also in words with the judge's reason."""

    def rules_on_each(judgement: Judgement) -> None:
        if sorted(ruling.number for ruling in judgement.rulings) != list(range(1, len(assertions) + 1)):
            raise ValueError(f"give one ruling for each of the statements 1 to {len(assertions)}")

    skill_lines = {line.strip() for text in job.skill.texts.values() for line in text.splitlines()}
    asked = prompt(
        "rollouts/prompts/judge",
        case=job.case,
        assertions=assertions,
        steps=[_blinded(step, skill_lines) for step in trajectory.tool_steps],
        answer=trajectory.answer,
        files=list(islice(files, MAX_FILES_SHOWN)),
    )
    rulings = models.ask("judge", asked, Judgement, check=rules_on_each, repeat=job.sample).rulings
    unmet = ((assertions[ruling.number - 1], ruling.evidence) for ruling in rulings if not ruling.holds)
    return [(assertion, f"{assertion} ({evidence})") for assertion, evidence in unmet]


def _blinded(step: Step, skill_lines: set[str]) -> Step:
    """Thoughts quote the skill, and so does any command that prints its files."""

    def is_skills(line: str) -> bool:
        return (
            len(bare := _LINE_NUMBER.sub("", line).strip()) >= SHORTEST_TELLING_LINE and bare in skill_lines
        )

    runs = groupby(step.observation.splitlines(), is_skills)
    shown = (
        line for hidden, lines in runs for line in (["[the skill's text is left out]"] if hidden else lines)
    )
    return step.model_copy(update={"thought": "", "observation": "\n".join(shown)})
