"""What the evolvers share: prompts that show numbered runs, and edits that cite them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import AliasChoices, Field

from skillkeeper.evolvers.excerpts import clues_to, excerpt, fitted
from skillkeeper.models.structured import Phrase, Sentences
from skillkeeper.records import Record
from skillkeeper.rollouts.trajectory import Rollout, Step
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill
from skillkeeper.skills.writing import WrittenEdit, files_to_show
from skillkeeper.state.citations import own_edits
from skillkeeper.state.proposal import Action, Proposal
from skillkeeper.templates import Prompt, prompt

RUNS_CHARACTERS = 60_000
TASK_CHARACTERS = 8_000


@dataclass(frozen=True)
class Numbered:
    """A training run, under the number by which a model cites it."""

    number: int
    case: Case
    rollout: Rollout
    fork: int = 0
    passing: tuple[Step, ...] = ()
    """Steps that passed in place of the run's own, after its first `fork`."""
    notes: Sequence[str] = ()
    """What else is known of it."""


class Patch(WrittenEdit):
    runs: list[int] = Field(validation_alias=AliasChoices("runs", "failures"))

    @property
    def cited(self) -> list[int]:
        return self.runs


class Account(Record):
    """What a maintainer is told, and what the bank is searched for."""

    problem: Sentences
    kind_of_gap: Sentences = ""
    change: Sentences
    title: Phrase

    @property
    def gaps(self) -> tuple[str, ...]:
        return (self.kind_of_gap,) if self.kind_of_gap else ()

    def proposing(
        self, patches: Sequence[WrittenEdit], runs: Sequence[Numbered], action: Action = "improve_skill"
    ) -> Proposal:
        """`runs` are those that the writer was shown."""
        edits = own_edits(patches, {run.number: run.case.id for run in runs if run.rollout.grade.failed})
        words = {"title": self.title, "problem": self.problem, "change": self.change}
        return Proposal(action=action if edits else "skip", edits=edits, **words)


def numbered(runs: Sequence[tuple[Case, Rollout]]) -> list[Numbered]:
    scored = (each for each in runs if each[1].grade.score is not None and not each[0].is_query)
    return [Numbered(number, *each) for number, each in enumerate(scored, start=1)]


def files_used(skill: Skill, runs: Sequence[Numbered]) -> list[str]:
    calls = (step.action for run in runs for step in (*run.rollout.trajectory.steps, *run.passing))
    return files_to_show(
        skill, mentions=(*calls, *(each for run in runs for each in run.rollout.grade.unmet))
    )


def asking(
    template: str, skill: Skill, runs: Sequence[Numbered], shown: Sequence[str] = (), **values: object
) -> Prompt:
    """Shows the runs, whole if they fit, and unless `shown` names others, the files that they used."""
    shown, clues = shown or files_used(skill, runs), [clues_to(run.rollout, run.passing) for run in runs]
    parts = [
        (steps, words)
        for run, words in zip(runs, clues, strict=True)
        for steps in (run.rollout.trajectory.steps, run.passing)
    ]
    cut = fitted(skill, parts, RUNS_CHARACTERS, shown)
    told = [
        replace(
            run,
            case=replace(run.case, prompt=excerpt(run.case.prompt, TASK_CHARACTERS, words)),
            rollout=run.rollout.model_copy(
                update={"trajectory": run.rollout.trajectory.model_copy(update={"steps": steps})}
            ),
            passing=passing,
        )
        for run, words, steps, passing in zip(runs, clues, cut[::2], cut[1::2], strict=True)
    ]
    return prompt(template, skill=skill, shown=shown, runs=told, **values)
