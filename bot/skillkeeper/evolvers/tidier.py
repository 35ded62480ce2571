"""Merges the edits of several search steps into one coherent change."""

from pydantic import Field

from skillkeeper.models.client import Models
from skillkeeper.models.structured import Phrase, Sentences
from skillkeeper.records import Record
from skillkeeper.skills.edits import Edit, apply_edits, changes_between
from skillkeeper.skills.skill import Skill
from skillkeeper.skills.writing import WrittenEdit, ask_for_edits, files_to_show
from skillkeeper.state.citations import Citable, derived_edits
from skillkeeper.state.proposal import Proposal
from skillkeeper.templates import prompt


class ReworkedEdit(WrittenEdit):
    """It takes the place of earlier edits, and inherits their sources."""

    replaces: list[int] = Field(default_factory=list)

    @property
    def cited(self) -> list[int]:
        return self.replaces


class Tidying(Record):
    edits: list[ReworkedEdit] = Field(min_length=1)
    problem: Sentences
    change: Sentences
    title: Phrase


def tidy(models: Models, skill: Skill, proposal: Proposal) -> Proposal:
    citable = {n: Citable(each.sources, each.cases) for n, each in enumerate(proposal.edits, start=1)}

    def edits_in(tidying: Tidying) -> list[Edit]:
        if not all(edit.replaces for edit in tidying.edits):
            raise ValueError("each edit must name those that it `replaces`")
        return [each.edit for each in derived_edits(tidying.edits, citable)]

    edits = [each.edit for each in proposal.edits]
    diff = "".join(change.patch for change in changes_between(skill, apply_edits(skill, edits)))
    shown = files_to_show(skill, edits)
    asked = prompt("evolvers/prompts/tidy", skill=skill, shown=shown, proposal=proposal, diff=diff)
    tidying = ask_for_edits(models, skill, asked, Tidying, edits_in)
    words = tidying.model_dump(exclude={"edits"})
    return Proposal(action=proposal.action, edits=derived_edits(tidying.edits, citable), **words)
