"""The sequential test: bet on fresh pairs, and believe the edit once the stake has grown enough.

If the edit does nothing, either arm is as likely to win a fresh pair, so every bet is fair however its
case was chosen. By Ville's inequality, wealth that starts at 1 then ever reaches 1/level with chance
at most `level`.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from statistics import fmean
from typing import Literal

from skillkeeper.gate.paired.draws import ARMS
from skillkeeper.gate.paired.signs import sign
from skillkeeper.gate.paired.trial import PairedTrial

STAKE = 0.83
"""Five straight wins reach 20, which is the 5% level."""
OPENING_SHARE = 0.75
"""The rest is kept back, so that a poor opening costs little over two wins."""
OPENING_STAKES = (0.4, 0.6, 0.8, 0.95)
TELLING_RETURN = 4
"""An opening that returns less wins no case, or any flaky one would pass for a second case gained."""


class BettingTest:
    def __init__(self, trial: PairedTrial, direction: Literal[1, -1]) -> None:
        """A bet that the candidate is better (1) or worse (-1)."""
        self.trial = trial
        self.direction = direction
        self.net_wins = 0
        self._wealth = self._peak = 1.0
        self._margins: defaultdict[str, float] = defaultdict(float)

    @property
    def p_value(self) -> float:
        return 1 / self._peak

    @property
    def wins_needed(self) -> int:
        level = self.trial.terms.level
        if self.p_value <= level:
            return 0
        return max(math.ceil(-math.log(self._wealth * level, 1 + STAKE)), 1)

    @property
    def cases_won(self) -> set[str]:
        """Those whose fresh pairs, added up, went the way of the bet."""
        return {case for case, margin in self._margins.items() if sign(margin) > 0}

    def open(self) -> None:
        """Bet on the candidate's first pass against the baseline, which a gain must pay for in any case.

        These pairs are fair too, as all count.
        """
        trial = self.trial
        trial.cover("candidate", trial.cases)
        margins = {case: after - before for case, (before, after) in trial.first_scores().items()}
        returned = _opening_return(margins.values())
        self._wealth = 1 - OPENING_SHARE + OPENING_SHARE * returned
        self._peak = max(self._peak, self._wealth)
        if returned >= TELLING_RETURN:
            self._margins.update(margins)

    def play(self, cases: Sequence[str]) -> None:
        """Run one fresh pair for each entry. A pair with an unscored side is no bet."""
        scores = self.trial.draw((case, arm) for case in cases for arm in ARMS)
        for case, before, after in zip(cases, scores[::2], scores[1::2], strict=False):
            if before is not None and after is not None:
                self._settle(case, self.direction * (after - before))
        self._peak = max(self._peak, self._wealth)

    def _settle(self, case: str, margin: float) -> None:
        self._wealth *= 1 + STAKE * sign(margin)
        self.net_wins += sign(margin)
        self._margins[case] += margin


def _opening_return(margins: Collection[float]) -> float:
    """For each unit staked, spread over several sizes of bet."""
    logs = (sum(math.log1p(stake * sign(margin)) for margin in margins) for stake in OPENING_STAKES)
    return fmean(math.exp(min(log, 100)) for log in logs)
