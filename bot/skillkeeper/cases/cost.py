"""What drafting is likely to cost."""

from collections.abc import Callable, Mapping

from skillkeeper.cases.batches import (
    CASES_FOR_A_NEED,
    CASES_TO_SHOW_A_GAIN,
    FEWEST_HELD_OUT,
    FIRST_BATCH,
    SMALL_BATCH,
)
from skillkeeper.cases.context import DraftingContext
from skillkeeper.config import Role
from skillkeeper.models.budget import Usage
from skillkeeper.skills.cases import Side
from skillkeeper.skills.skill import Skill
from skillkeeper.tokens import estimate_tokens

CASE_TOKENS = 400
NEED_TOKENS = 150


def drafting_cost(
    skill: Skill,
    lacking: Mapping[Side, int],
    call: Callable[[Role, int, int], Usage],
    rollout: Callable[[int], Usage],
) -> Usage:
    """For a skill that matters, whose cases are nearly all kept: a first batch, and then the rest.

    `call` prices the tokens that a role reads and writes, and `rollout` a run with a skill of that size.
    """
    if not (wanted := sum(lacking.values())):
        return Usage()
    if lacking.get("held-out", 0) >= FEWEST_HELD_OUT:
        wanted = max(wanted, CASES_TO_SHOW_A_GAIN + SMALL_BATCH)
    read = sum(estimate_tokens(skill.texts[file]) for file in DraftingContext(skill).shown)
    written = wanted + wanted // 10
    first = min(written, FIRST_BATCH)
    needs = max(-(-wanted // CASES_FOR_A_NEED), -(-first // 2))
    writes, reviews = -(-first // 2) + needs * (written > first), 1 + (written > first)
    return (
        call("writer", read, needs * NEED_TOKENS)
        .plus(call("writer", read, written * CASE_TOKENS // writes), writes)
        .plus(call("reviewer", read + written * CASE_TOKENS // reviews, NEED_TOKENS), reviews)
        .plus(rollout(0), written)
        .plus(rollout(estimate_tokens(skill.document.text)), first)
    )
