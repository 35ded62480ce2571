"""Merges the edits of several search steps into one coherent change."""

from pydantic import Field

from skillkeeper.models.client import Models
from skillkeeper.models.structured import Phrase, Sentences
from skillkeeper.records import Record
from skillkeeper.skills.edits import Edit, apply_edits
from skillkeeper.skills.layout import SKILL_FILE
from skillkeeper.skills.skill import Skill
from skillkeeper.state.proposal import Proposal, SourcedEdit
from skillkeeper.templates import prompt


class TidiedEdit(Edit):
    why: Phrase
    replaces: list[int] = Field(min_length=1)


class Tidying(Record):
    edits: list[TidiedEdit] = Field(min_length=1)
    problem: Sentences
    change: Sentences
    title: Phrase


def tidy(models: Models, skill: Skill, steps: Proposal) -> Proposal:
    def applies(tidying: Tidying) -> None:
        if not all(0 < number <= len(steps.edits) for edit in tidying.edits for number in edit.replaces):
            raise ValueError(f"`replaces` takes numbers from 1 to {len(steps.edits)}")
        apply_edits(skill, tidying.edits)

    def sourced(edit: TidiedEdit) -> SourcedEdit:
        earlier = [steps.edits[number - 1] for number in edit.replaces]
        return SourcedEdit(
            edit=edit.plain(),
            why=edit.why,
            sources=tuple(dict.fromkeys(source for each in earlier for source in each.sources)),
            cases=tuple(dict.fromkeys(case for each in earlier for case in each.cases)),
        )

    touched = dict.fromkeys([SKILL_FILE, *(each.edit.file for each in steps.edits)])
    asked = prompt(
        "evolvers/prompts/tidy", skill=skill, shown=[f for f in touched if f in skill.texts], steps=steps
    )
    tidying = models.ask("writer", asked, Tidying, check=applies)
    words = tidying.model_dump(exclude={"edits"})
    return Proposal(action=steps.action, edits=tuple(map(sourced, tidying.edits)), **words)
