"""SkillPivot's reviewer."""

from typing import Annotated

from pydantic import Field

from skillkeeper.errors import ReplyError
from skillkeeper.gate.candidate import Candidate
from skillkeeper.gate.static import Limits
from skillkeeper.models.client import Models
from skillkeeper.models.structured import Sentences
from skillkeeper.models.unusable import is_unusable
from skillkeeper.records import Record
from skillkeeper.state.rounds import Review
from skillkeeper.templates import prompt

THRESHOLD = 0.5

Score = Annotated[float, Field(ge=0, le=1)]


class Scores(Record):
    reason: Sentences
    no_regression: Score
    generality: Score


def review(models: Models, candidate: Candidate) -> Review | None:
    """None if the reviewer cannot be made to answer. That is no verdict, so the measurement decides alone."""
    asked = prompt("gate/prompts/review", candidate=candidate)
    for repeat in ("", "again"):
        try:
            return Review(**models.ask("reviewer", asked, Scores, repeat=repeat).model_dump())
        except ReplyError as error:
            if not is_unusable(error):
                raise
    return None


def objection(scores: Review) -> str:
    """Empty if the review approves."""
    given = {"doing no harm": scores.no_regression, "being general": scores.generality}
    short = " and ".join(f"{score:g} for {what}" for what, score in given.items() if score < THRESHOLD)
    return (
        short
        and f"The reviewing model gave it {short}, where {THRESHOLD} of 1 is needed. It said: {scores.reason}"
    )


class Comparison(Record):
    reason: Sentences
    is_repeat: bool


def repeats_a_refusal(models: Models, candidate: Candidate, limits: Limits) -> str | None:
    """Why it does, if it does. Embeddings cannot tell a reworded rule from a corrected one."""
    if not limits.refused:
        return None
    asked = prompt(
        "gate/prompts/refused",
        candidate=candidate,
        refused=limits.refused[-20:],
        objections=limits.objections,
    )
    comparison = models.ask("writer", asked, Comparison)
    return (comparison.reason or "It is the same idea.") if comparison.is_repeat else None
