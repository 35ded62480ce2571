"""A second try at a proposal, after seeing how the student took the first."""

from collections.abc import Sequence

from pydantic import Field

from skillkeeper.evolvers.evolver import Evidence
from skillkeeper.evolvers.patches import asking, numbered
from skillkeeper.models.client import Models
from skillkeeper.models.structured import Phrase, Sentences
from skillkeeper.records import Record
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.skills.cases import Case
from skillkeeper.skills.edits import MAX_EDITS, Edit, apply_edits
from skillkeeper.state.proposal import Proposal, SourcedEdit

RUNS_SHOWN = 8


class AmendedEdit(Edit):
    why: Phrase
    replaces: list[int] = Field(min_length=1)


class Amendment(Record):
    diagnosis: Sentences
    edits: list[AmendedEdit] = Field(min_length=1, max_length=MAX_EDITS)
    change: Sentences
    title: Phrase


def amend(
    models: Models,
    evidence: Evidence,
    first: Proposal,
    faults: Sequence[str],
    failures: Sequence[tuple[Case, Rollout]],
    broken: int | None = None,
) -> Proposal:
    """Each new edit inherits the provenance of those that it stands for.

    `broken` is for an edit that the gate saw break a case: that many of the first failures pass without it.
    """

    def applies(amendment: Amendment) -> None:
        if not all(0 < number <= len(first.edits) for edit in amendment.edits for number in edit.replaces):
            raise ValueError(f"`replaces` takes numbers from 1 to {len(first.edits)}")
        apply_edits(evidence.skill, amendment.edits)

    runs = numbered(failures[:RUNS_SHOWN])
    asked = asking(
        "evolvers/prompts/amend",
        evidence.skill,
        runs,
        evidence=evidence,
        first=first,
        faults=faults,
        broken=broken,
    )
    amendment = models.ask("writer", asked, Amendment, check=applies, repeat=str(evidence.round_number))
    edits = tuple(_inheriting(edit, [first.edits[n - 1] for n in edit.replaces]) for edit in amendment.edits)
    return first.model_copy(update={"edits": edits, "change": amendment.change, "title": amendment.title})


def _inheriting(edit: AmendedEdit, earlier: Sequence[SourcedEdit]) -> SourcedEdit:
    return SourcedEdit(
        edit=edit.plain(),
        why=edit.why,
        sources=tuple(dict.fromkeys(source for each in earlier for source in each.sources)),
        cases=tuple(dict.fromkeys(case for each in earlier for case in each.cases)),
    )
