"""Before, after and the interval, for the whole held-out set.

The means use each case's first score in each arm and no other, as repeats go to the cases that stand out.
Repeats only tell how noisy those cases are.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from skillkeeper.gate.paired.draws import ARMS
from skillkeeper.gate.paired.signs import sign
from skillkeeper.gate.paired.trial import PairedTrial

STANDARD_ERRORS = 2.2
"""Wider than 1.96, which covers too rarely with the noise itself estimated from a dozen or so repeats."""


@dataclass(frozen=True)
class Estimate:
    before: float
    after: float
    interval: tuple[float, float]

    @property
    def direction(self) -> int:
        return sign(self.after - self.before)


def estimate(trial: PairedTrial) -> Estimate:
    firsts = trial.first_scores()
    before, after = (fmean(scores) for scores in zip(*firsts.values(), strict=True))
    margin = STANDARD_ERRORS * math.sqrt(_variance_of_total(trial)) / len(firsts)
    return Estimate(before, after, (max(after - before - margin, -1), min(after - before + margin, 1)))


def _variance_of_total(trial: PairedTrial) -> float:
    firsts = trial.first_scores()
    noise = {case: _noise(trial, case) for case in firsts if _repeated(trial, case)}
    # Without repeats, noise cannot be told from real differences between cases, so both count as noise.
    once = {case: after - before for case, (before, after) in firsts.items() if case not in noise}
    centre = fmean(once.values()) if len(once) > 1 else 0
    noise |= {case: (change - centre) ** 2 for case, change in once.items()}
    # One more rollout's worth of spread, lest a few rollouts that happen to agree claim certainty.
    scores = [score for pair in firsts.values() for score in pair]
    floor = _squares(scores) / (len(scores) - 1)
    return floor + sum(noise.values())


def _repeated(trial: PairedTrial, case: str) -> bool:
    """Replays say nothing of noise."""
    rollouts = sum(len(trial.scores(case, arm)) for arm in ARMS)
    return trial.varies and rollouts > len(ARMS)


def _noise(trial: PairedTrial, case: str) -> float:
    """The variance of one difference, from the spread within each arm."""
    arms = [trial.scores(case, arm) for arm in ARMS]
    return 2 * sum(map(_squares, arms)) / sum(len(scores) - 1 for scores in arms)


def _squares(scores: Sequence[float]) -> float:
    mean = fmean(scores)
    return sum((score - mean) ** 2 for score in scores)
