"""Proposes cuts: every token of SKILL.md is paid for each time that the skill is loaded."""

from dataclasses import dataclass

from pydantic import Field

from skillkeeper.evolvers.evolver import Evidence, Findings
from skillkeeper.models.client import Models
from skillkeeper.models.structured import Phrase, Sentences
from skillkeeper.records import Record
from skillkeeper.skills.writing import WrittenEdit, ask_for_edits
from skillkeeper.state.citations import own_edits
from skillkeeper.state.proposal import Proposal
from skillkeeper.templates import prompt

MAX_CUTS = 10


class Cuts(Record):
    problem: Sentences
    edits: list[WrittenEdit] = Field(max_length=MAX_CUTS)
    change: Sentences
    title: Phrase


@dataclass(frozen=True)
class Shortener:
    models: Models

    def propose(self, evidence: Evidence) -> Findings:
        asked, repeat = prompt("evolvers/prompts/shorten", evidence=evidence), str(evidence.attempt)
        draft = ask_for_edits(self.models, evidence.skill, asked, Cuts, lambda cuts: cuts.edits, repeat)
        edits = own_edits(draft.edits, {})
        words = draft.model_dump(exclude={"edits"})
        return Findings(proposal=Proposal(action="shorten" if edits else "skip", edits=edits, **words))
