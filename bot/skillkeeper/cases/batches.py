"""How many cases are written at a time, for which needs, and how many rollouts they may take."""

from collections.abc import Sequence
from dataclasses import dataclass

FIRST_BATCH = 6
SMALL_BATCH = 4
CASES_FOR_A_NEED = 6
MAX_CASES_FOR_A_NEED = 12
CASES_TO_SHOW_A_GAIN = 10
"""Of one need. Half are held out, and an agent whose scores never vary must gain five to pass the gate."""
FEWEST_HELD_OUT = 4

ROLLOUTS_FOR_A_ROUND = 40
"""A step of the search, and a confirmation on a dozen cases."""
ROLLOUTS_FOR_A_DRAFT = 36
FEWEST_ROLLOUTS = 2 * FIRST_BATCH


@dataclass
class NeedTally:
    """How one need's cases have fared."""

    is_doubted: bool
    is_from_a_fix: bool
    settled: int = 0
    kept: int = 0
    failed_with_skill: int = 0

    @property
    def room(self) -> int:
        """A need gets more cases only while at least a third of its cases are kept."""
        if self.is_from_a_fix:
            return 0 if self.settled else 2
        if not self.settled:
            return CASES_FOR_A_NEED
        return max(MAX_CASES_FOR_A_NEED - self.kept, 0) if 3 * self.kept >= self.settled else 0

    @property
    def short_of_a_gain(self) -> int:
        return max(CASES_TO_SHOW_A_GAIN - self.kept, 0) if self.failed_with_skill and self.room else 0


def in_pairs(count: int, needs: Sequence[NeedTally]) -> list[int]:
    """For a trial: two cases each, of as many needs as there is room for. Doubted ones come first."""
    order = sorted(range(len(needs)), key=lambda n: (bool(needs[n].settled), not needs[n].is_doubted))
    chosen = [n for n in order if needs[n].room][: -(-count // 2)]
    return [2 * (n in chosen) for n in range(len(needs))]


def shared_out(count: int, needs: Sequence[NeedTally]) -> list[int]:
    """First to the need that the skill fails most, until it could show a gain. A doubt gets double."""
    counts = [0] * len(needs)
    if (worst := most_failed(needs)) is not None:
        counts[worst] = min(count, needs[worst].short_of_a_gain)

    def fullness(n: int) -> float:
        weight = 2 if needs[n].is_doubted or needs[n].failed_with_skill else 1
        return (needs[n].kept + counts[n] + 2) / weight

    while (left := count - sum(counts)) and (open_ := [n for n, e in enumerate(needs) if counts[n] < e.room]):
        n = min(open_, key=fullness)
        counts[n] += min(2, left, needs[n].room - counts[n])
    return counts


def most_failed(needs: Sequence[NeedTally]) -> int | None:
    failed = [n for n, each in enumerate(needs) if each.failed_with_skill and not each.is_from_a_fix]
    return max(failed, key=lambda n: needs[n].failed_with_skill, default=None)


def rollouts_for_drafting(left: float) -> float:
    """Of a skill's rollouts: a third, or what a draft takes if that still leaves room for a round."""
    return min(left - ROLLOUTS_FOR_A_ROUND, max(left / 3, ROLLOUTS_FOR_A_DRAFT))
