"""What the evolvers that read whole runs share: edits that cite the runs they rest on."""

from collections.abc import Sequence
from dataclasses import dataclass

from skillkeeper.models.structured import Phrase, Sentences
from skillkeeper.records import Record
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.rollouts.workspace import as_the_skill_says
from skillkeeper.skills.cases import Case
from skillkeeper.skills.edits import Edit
from skillkeeper.skills.layout import SKILL_FILE
from skillkeeper.skills.skill import Skill
from skillkeeper.state.proposal import Action, Proposal, SourcedEdit
from skillkeeper.templates import Prompt, prompt

MAX_CHARACTERS_SHOWN = 24_000


@dataclass(frozen=True)
class Numbered:
    """A training run, under the number by which a model cites it."""

    number: int
    case: Case
    rollout: Rollout


class Patch(Edit):
    why: Phrase
    runs: list[int]


class Account(Record):
    """What a maintainer is told, and what the bank is searched for."""

    problem: Sentences
    kind_of_gap: Sentences
    change: Sentences
    title: Phrase

    def proposing(
        self, patches: Sequence[Patch], runs: Sequence[Numbered], action: Action = "improve_skill"
    ) -> Proposal:
        edits = tuple(
            SourcedEdit(
                edit=patch.plain(),
                why=patch.why,
                sources=(f"SELF-{number}",),
                cases=tuple(r.case.id for r in runs if r.number in patch.runs and r.rollout.grade.failed),
            )
            for number, patch in enumerate(patches, start=1)
        )
        words = {"title": self.title, "problem": self.problem, "change": self.change}
        return Proposal(action=action if edits else "skip", edits=edits, **words)


def numbered(runs: Sequence[tuple[Case, Rollout]]) -> list[Numbered]:
    scored = (each for each in runs if each[1].grade.score is not None and not each[0].is_query)
    return [Numbered(number, *each) for number, each in enumerate(scored, start=1)]


def asking(template: str, skill: Skill, runs: Sequence[Numbered], **values: object) -> Prompt:
    """Shows SKILL.md and, as far as there is room, the files that the runs or their checks used."""
    actions = "\n".join(step.action for run in runs for step in run.rollout.trajectory.tool_steps)
    actions += "\n".join(unmet for run in runs for unmet in run.rollout.grade.unmet)
    shown, room = [SKILL_FILE], MAX_CHARACTERS_SHOWN
    for file, text in skill.texts.items():
        if file != SKILL_FILE and file in actions and len(text) <= room:
            shown.append(file)
            room -= len(text)
    asked = prompt(template, skill=skill, shown=shown, runs=runs, **values)
    return Prompt(asked.system, as_the_skill_says(asked.user, skill))
