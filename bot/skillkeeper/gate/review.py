"""SkillPivot's reviewer."""

from contextlib import suppress
from typing import Annotated

from pydantic import Field

from skillkeeper.errors import OutsideError
from skillkeeper.gate.candidate import Candidate
from skillkeeper.gate.static import Limits
from skillkeeper.models.client import Models, UnusableReplyError
from skillkeeper.models.structured import Sentences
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
        with suppress(UnusableReplyError):
            return Review(**models.ask("reviewer", asked, Scores, repeat=repeat).model_dump())
    return None


def approves(scores: Review) -> bool:
    return min(scores.no_regression, scores.generality) >= THRESHOLD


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
    try:
        comparison = models.ask("writer", asked, Comparison)
    except UnusableReplyError as error:  # it says nothing about the edit, so it must not end the round
        raise OutsideError(error.cause, error.remedy) from error
    return (comparison.reason or "It is the same idea.") if comparison.is_repeat else None
