"""One step of a search: an edit for some failures, where it came from, and how it did."""

from typing import Literal, Self

from pydantic import Field

from skillkeeper.records import Record
from skillkeeper.skills.edits import Edit
from skillkeeper.state.attention import Attention, Sign
from skillkeeper.state.bank import Entry
from skillkeeper.state.proposal import Lesson, Proposal, SourceId

StepEnding = Literal["no_recovery", "skipped", "unusable_reply", "failed_checks"]


class SearchStep(Record):
    cases: tuple[str, ...] = ()
    """The training failures that it was written for."""
    ending: StepEnding | None = None
    """Why it has no edit to try, if it has none."""
    reason: str = ""
    lessons: tuple[Lesson, ...] = ()
    experience: dict[SourceId, Entry] = Field(default_factory=dict)
    """The bank entries that its fuser saw. With none, it was not fused."""
    proposal: Proposal | None = None
    attributions: tuple[Sign, ...] = ()
    diff: str = ""
    attention: Attention = Attention()
    moves_attention: bool = False
    tried: int = 0
    fixed: int = 0
    """Of those failures, how many the edit was tried on, and how many then passed."""
    kept: bool = False

    @property
    def edits(self) -> list[Edit]:
        return [sourced.edit for sourced in self.proposal.edits] if self.proposal else []

    def judged(self, f_v: int) -> Self:
        attention = self.attention.model_copy(update={"f_v": f_v * self.moves_attention})
        return self.model_copy(update={"attention": attention})

    def settled(self, kept: bool, tried: int, fixed: int) -> Self:
        """An edit that there was no room to try says nothing of its sources."""
        step = self.judged((1 if kept else -1) * bool(tried or self.ending))
        return step.model_copy(update={"kept": kept, "tried": tried, "fixed": fixed})
