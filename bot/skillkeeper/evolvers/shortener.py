"""Proposes cuts: every token of SKILL.md is paid for each time that the skill is loaded."""

from dataclasses import dataclass

from pydantic import Field

from skillkeeper.evolvers.evolver import Evidence, Findings
from skillkeeper.models.client import Models
from skillkeeper.models.structured import Phrase, Sentences
from skillkeeper.records import Record
from skillkeeper.skills.edits import Edit, apply_edits
from skillkeeper.state.proposal import Proposal, SourcedEdit
from skillkeeper.templates import prompt

MAX_CUTS = 10


class Cut(Edit):
    why: Phrase


class Cuts(Record):
    problem: Sentences
    edits: list[Cut] = Field(max_length=MAX_CUTS)
    change: Sentences
    title: Phrase


@dataclass(frozen=True)
class Shortener:
    models: Models

    def propose(self, evidence: Evidence) -> Findings:
        draft = self.models.ask(
            "writer",
            prompt("evolvers/prompts/shorten", evidence=evidence),
            Cuts,
            check=lambda draft: apply_edits(evidence.skill, draft.edits),
            repeat=str(evidence.attempt),
        )
        edits = tuple(
            SourcedEdit(edit=cut.plain(), why=cut.why, sources=(f"SELF-{number}",))
            for number, cut in enumerate(draft.edits, start=1)
        )
        words = draft.model_dump(exclude={"edits"})
        return Findings(proposal=Proposal(action="shorten" if edits else "skip", edits=edits, **words))
