"""Learnt against fixed attention over whole searches, on simulated skills. No model is involved.

    python -m benchmarks.attention [--trials N]

Every edit is fused. Each of its rules comes from the bank with the chance that the weight gives, and else
from the skill's own runs. That is the most that a fuser could heed the weight, so it favours learning.
"""

import argparse
import random
from collections.abc import Sequence
from functools import reduce
from statistics import NormalDist, fmean, stdev

from skillkeeper.evolve.search import Runs
from skillkeeper.skills.skill import Skill
from skillkeeper.state.attention import START, Attention, Sign, moved, source_feedback
from skillkeeper.state.steps import SearchStep

from .rivals.tables import table
from .search import Simulation, evolved
from .search_worlds import WORLDS, Trial

WORLD, BUDGET = WORLDS["weak student"], 240
BANKS = {"better": 0.95, "as good": WORLD.rule_works, "worse": 0.1}
"""The chance that a rule from the bank works."""


class TrialWithBank(Trial):
    def __init__(self, bank_works: float, is_learning: bool, seed: int) -> None:
        super().__init__(WORLD, BUDGET, seed)
        self.is_learning, self.weight = is_learning, START
        self.sources: list[Sign] = []
        self._bank_works, self._source_dice = bank_works, random.Random(f"sources {seed}")

    def chance_of_next_rule(self) -> float:
        self.sources.append(1 if self._source_dice.random() < self.weight else -1)
        return self._bank_works if self.sources[-1] == 1 else WORLD.rule_works


class Fusing(Simulation):
    def write(self, skill: Skill, runs: Runs, earlier: Sequence[SearchStep]) -> SearchStep:
        trial = self.trial
        trial.weight, trial.sources = reduce(moved, (each.attention.feedback for each in earlier), START), []
        step = super().write(skill, runs, earlier)
        attention = Attention(before=trial.weight, f_s=source_feedback(trial.sources))
        return step.model_copy(update={"attention": attention, "moves_attention": trial.is_learning})


def gains(bank_works: float, is_learning: bool, trials: int) -> list[float]:
    return [100 * evolved(TrialWithBank(bank_works, is_learning, s), Fusing).gain for s in range(trials)]


def row(bank: str, trials: int) -> dict[str, object]:
    fixed, learnt = (gains(BANKS[bank], is_learning, trials) for is_learning in (False, True))
    leads = [after - before for after, before in zip(learnt, fixed, strict=True)]
    lead, margin = fmean(leads), NormalDist().inv_cdf(0.975) * stdev(leads) / trials**0.5
    return {
        "The bank's rules are": f"{bank} ({BANKS[bank]:.0%} work)",
        "Gain, fixed": f"{fmean(fixed):.1f}",
        "Gain, learnt": f"{fmean(learnt):.1f}",
        "Lead of learning (95%)": f"{lead:+.1f} ({lead - margin:+.1f} to {lead + margin:+.1f})",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    print(table([row(bank, parser.parse_args().trials) for bank in BANKS]))
