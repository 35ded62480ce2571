"""What a measurement costs, in rollouts, and how it shrinks to fit a tight cap."""

from collections.abc import Sequence

from skillkeeper.records import digest
from skillkeeper.skills.cases import Case

RETESTS = 18
"""Beyond a pass of each version: fresh pairs on the cases won, and second looks at those that fell."""
FEWEST_CASES = 12
FOR_A_CASE = 3.2
"""Its two first runs, and its part of the retests."""
TIGHT = 120
CASES_SHARE, SPARE_SHARE, MOST_RESERVED = 0.16, 0.15, 0.6
"""Of a budget: the cases measured, the further retests once it is past tight, and the most for all that."""


def expected_rollouts(cases: int) -> int:
    return 2 * cases + RETESTS // 2


def rollouts_to_reserve(held_out: Sequence[Case], budget: float) -> float:
    """Of `budget` rollouts, those that a search must leave. That can be more than there are."""
    count = min(len(held_out), max(FEWEST_CASES, int(CASES_SHARE * budget)))
    wanted = 2 * count + RETESTS + SPARE_SHARE * max(budget - TIGHT, 0)
    ample = 4 * len(held_out) + 2 * RETESTS
    return max(min(wanted, ample, MOST_RESERVED * budget), 2 * _fewest(held_out) + RETESTS // 3)


def affordable(cases: Sequence[Case], rollouts: float) -> list[Case]:
    """Under a tight cap, the critical cases and a sample of the rest that no result has chosen."""
    count = int(min(len(cases), max(_fewest(cases), rollouts / FOR_A_CASE)))
    chosen = {
        each.id for each in sorted(cases, key=lambda case: (not case.critical, digest(case.id)))[:count]
    }
    return [case for case in cases if case.id in chosen]


def _fewest(cases: Sequence[Case]) -> int:
    return max(min(len(cases), FEWEST_CASES), sum(case.critical for case in cases))
