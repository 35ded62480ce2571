"""VCE-Skill's attention: how far the fuser leans on experience rather than on the skill's own failures."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from skillkeeper.records import Record

Sign = Literal[-1, 0, 1]
"""Where an edit came from: experience (+1), the skill's own runs (-1), or both (0)."""

START = 0.5
STEP = 0.1
LOWEST, HIGHEST = 0.3, 0.7


def source_feedback(attributions: Sequence[int]) -> float:
    return sum(attributions) / len(attributions) if attributions else 0.0


class Attention(Record):
    """One step's move of the weight on experience. The weight on the skill's own evidence is the rest."""

    before: float = START
    f_s: float = Field(default=0.0, ge=-1, le=1)
    f_v: int = Field(default=0, ge=-1, le=1)
    """+1 if the edit was kept, -1 if not, 0 if fusion was skipped or the step was cut short."""

    @property
    def feedback(self) -> float:
        return self.f_v * self.f_s

    @property
    def after(self) -> float:
        return moved(self.before, self.feedback)


def moved(weight: float, feedback: float) -> float:
    return min(HIGHEST, max(LOWEST, weight + STEP * feedback))
