"""Reworks an open proposal as a maintainer asks."""

from collections.abc import Iterator, Sequence

from skillkeeper.evolvers.tidier import ReworkedEdit
from skillkeeper.models.client import Models
from skillkeeper.models.structured import Phrase, Sentences
from skillkeeper.records import Record
from skillkeeper.skills.edits import Edit
from skillkeeper.skills.skill import Skill
from skillkeeper.skills.writing import ask_for_edits, files_to_show
from skillkeeper.state.citations import Citable, derived_edits
from skillkeeper.state.proposal import Proposal, SourcedEdit
from skillkeeper.state.rounds import Round
from skillkeeper.templates import prompt

REQUEST = "REVIEW-1"


class Revision(Record):
    edits: list[ReworkedEdit]
    change: Sentences
    title: Phrase


def revise(
    models: Models, skill: Skill, earlier: Sequence[Round], requests: Sequence[str], room: int | None = None
) -> Proposal:
    original, proposed = earlier[0].proposal, list(_proposed(earlier))
    assert original is not None
    citable = {n: Citable(each.sources, each.cases) for n, each in enumerate(proposed, start=1)}
    untouched = {each.edit: each for each in proposed}

    def edits_in(revision: Revision) -> list[Edit]:
        return [each.edit for each in derived_edits(revision.edits, citable)]

    problems = [each.proposal.problem for each in earlier if each.proposal]
    values = {"problems": problems, "edits": proposed, "requests": requests, "room": room}
    shown = files_to_show(skill, untouched, requests)
    asked = prompt("evolvers/prompts/revise", skill=skill, shown=shown, **values)
    revision = ask_for_edits(models, skill, asked, Revision, edits_in)
    edits = tuple(
        untouched.get(each.edit)
        or each.model_copy(update={"sources": tuple(dict.fromkeys((*each.sources, REQUEST)))})
        for each in derived_edits(revision.edits, citable)
    )
    return original.model_copy(update={"edits": edits, "change": revision.change, "title": revision.title})


def _proposed(earlier: Sequence[Round]) -> Iterator[SourcedEdit]:
    """The revision is recorded with the first round's bank entries, where a later round's ids mean others."""
    for record in earlier:
        foreign = {
            name for name, entry in record.experience.items() if earlier[0].experience.get(name) != entry
        }
        for each in record.proposal.edits if record.proposal else ():
            yield each.model_copy(update={"sources": tuple(s for s in each.sources if s not in foreign)})
