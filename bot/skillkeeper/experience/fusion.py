"""Fusing a skill's own proposal with selected experience, under the attention weights."""

from collections.abc import Mapping

from pydantic import Field

from skillkeeper.models.client import Models
from skillkeeper.models.structured import Sentences
from skillkeeper.records import Record
from skillkeeper.skills.edits import Edit
from skillkeeper.skills.skill import Skill
from skillkeeper.skills.writing import WrittenEdit, ask_for_edits, files_to_show
from skillkeeper.state.bank import Entry
from skillkeeper.state.citations import Citable, derived_edits
from skillkeeper.state.proposal import Proposal
from skillkeeper.templates import prompt


class FusedEdit(WrittenEdit):
    sources: list[str] = Field(min_length=1)

    @property
    def cited(self) -> list[str]:
        return self.sources


class Fusion(Record):
    edits: list[FusedEdit]
    """None leaves the skill's own edits as they are, without paying for them to be written out again."""
    change: Sentences


def fuse(
    models: Models,
    skill: Skill,
    own: Proposal,
    experience: Mapping[str, Entry],
    weight: float,
    room: int | None = None,
) -> Proposal:
    citable = {each.sources[0]: Citable(each.sources[:1], each.cases) for each in own.edits if each.sources}
    citable |= {name: Citable((name,)) for name in experience}

    def edits_in(fusion: Fusion) -> list[Edit]:
        return [each.edit for each in derived_edits(fusion.edits, citable)]

    shown = files_to_show(skill, (each.edit for each in own.edits))
    values = {"own": own, "experience": experience, "weight": weight, "room": room}
    asked = prompt("experience/prompts/fuse", skill=skill, shown=shown, **values)
    fusion = ask_for_edits(models, skill, asked, Fusion, edits_in)
    # Experience did not shape an edit that comes back as it was, whatever the fuser cites for it.
    unchanged = {each.edit: each for each in own.edits}
    edits = tuple(unchanged.get(each.edit, each) for each in derived_edits(fusion.edits, citable))
    if edits in ((), own.edits):
        return own
    # The substance is still that of the skill's own edits, so their title stands.
    return own.model_copy(update={"edits": edits, "change": fusion.change})
