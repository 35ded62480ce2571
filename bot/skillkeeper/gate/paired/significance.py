"""The case for a gain, or for a loss, by whichever test suits the agent."""

from dataclasses import dataclass, replace
from typing import Literal

from skillkeeper.gate.paired.allocation import pursue, seek_variation
from skillkeeper.gate.paired.betting import BettingTest
from skillkeeper.gate.paired.signs import sign, sign_test
from skillkeeper.gate.paired.trial import PairedTrial

GAINED_CASES = 2


@dataclass(frozen=True)
class Significance:
    shown: bool
    p_value: float
    cases: frozenset[str]
    """Where the counted rollouts went the way of the claim."""


def seek_gain(trial: PairedTrial) -> Significance:
    if not trial.terms.deterministic:
        return _by_betting(trial, 1, GAINED_CASES)
    # Cases with full marks can only weaken the claim, so they wait until the others support it.
    trial.cover("candidate", [case for case in trial.cases if trial.scores(case, "base") != [1]])
    at_best = _by_signs(trial, 1, GAINED_CASES)
    if not (at_best.shown or trial.terms.seek_harm):
        return Significance(False, 1.0, at_best.cases)
    trial.cover("candidate", trial.cases)
    return _by_signs(trial, 1, GAINED_CASES)


def seek_loss(trial: PairedTrial) -> Significance:
    """Every case must have been run with the candidate."""
    return _by_signs(trial, -1, 1) if trial.terms.deterministic else _by_betting(trial, -1, 1)


def _by_betting(trial: PairedTrial, direction: Literal[1, -1], cases_needed: int) -> Significance:
    test = BettingTest(trial, direction)
    if direction > 0 and trial.terms.expects_gain:
        test.open()
    won = pursue(test, cases_needed)
    evidence = Significance(won, test.p_value, frozenset(test.cases_won))
    if not won:
        return evidence if trial.varies else replace(evidence, p_value=1.0)
    trial.cover("candidate", trial.cases)
    if trial.varies:
        return evidence
    # The repeats may all have been replays. Count each case once, unless a last look finds variation.
    once_each = _by_signs(trial, direction, cases_needed)
    if not once_each.shown:
        seek_variation(trial)
    if trial.varies:
        return evidence
    return Significance(once_each.shown, max(once_each.p_value, test.p_value), once_each.cases)


def _by_signs(trial: PairedTrial, direction: int, cases_needed: int) -> Significance:
    margins = {case: direction * (after - before) for case, (before, after) in trial.first_scores().items()}
    p_value = sign_test(margins.values())
    cases = frozenset(case for case, margin in margins.items() if sign(margin) > 0)
    return Significance(p_value <= trial.terms.level and len(cases) >= cases_needed, p_value, cases)
