"""The case for a gain, or for a loss, by whichever test suits the agent."""

from dataclasses import dataclass, replace
from typing import Literal

from skillkeeper.gate.paired.search import pursue, seek_variation
from skillkeeper.gate.paired.signs import sign, sign_test
from skillkeeper.gate.paired.trial import Trial
from skillkeeper.gate.paired.wager import Wager

GAINED_CASES = 2


@dataclass(frozen=True)
class Evidence:
    shown: bool
    p_value: float
    cases: frozenset[str]
    """Where the counted rollouts went the way of the claim."""


def seek_gain(trial: Trial) -> Evidence:
    if not trial.terms.deterministic:
        return _by_wager(trial, 1, GAINED_CASES)
    # Cases with full marks can only weaken the claim, so they wait until the others support it.
    trial.cover("candidate", [case for case in trial.cases if trial.scores(case, "base") != [1]])
    at_best = _by_signs(trial, 1, GAINED_CASES)
    if not (at_best.shown or trial.terms.seek_harm):
        return Evidence(False, 1.0, at_best.cases)
    trial.cover("candidate", trial.cases)
    return _by_signs(trial, 1, GAINED_CASES)


def seek_loss(trial: Trial) -> Evidence:
    """Every case must have been run with the candidate."""
    return _by_signs(trial, -1, 1) if trial.terms.deterministic else _by_wager(trial, -1, 1)


def _by_wager(trial: Trial, direction: Literal[1, -1], cases_needed: int) -> Evidence:
    wager = Wager(trial, direction)
    if direction > 0 and trial.terms.expects_gain:
        wager.open()
    won = pursue(wager, cases_needed)
    evidence = Evidence(won, wager.p_value, frozenset(wager.cases_won))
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
    return Evidence(once_each.shown, max(once_each.p_value, wager.p_value), once_each.cases)


def _by_signs(trial: Trial, direction: int, cases_needed: int) -> Evidence:
    margins = {case: direction * (after - before) for case, (before, after) in trial.first_scores().items()}
    p_value = sign_test(margins.values())
    cases = frozenset(case for case, margin in margins.items() if sign(margin) > 0)
    return Evidence(p_value <= trial.terms.level and len(cases) >= cases_needed, p_value, cases)
