"""The comparison of a candidate with its base: a deterministic function of the outcomes it is given."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import starmap

from skillkeeper.gate.paired import findings
from skillkeeper.gate.paired.breaks import fell, find_breaks, past_bound
from skillkeeper.gate.paired.draws import ARMS, DrawResult, RunDraws, Terms
from skillkeeper.gate.paired.estimate import estimate
from skillkeeper.gate.paired.sample import MIN_CASES, missing_cases
from skillkeeper.gate.paired.significance import Significance, seek_gain, seek_loss
from skillkeeper.gate.paired.trial import PairedTrial, UnscoredError
from skillkeeper.state.measurement import Measurement

__all__ = ["MIN_CASES", "compare", "missing_cases"]


def compare(baseline: Mapping[str, DrawResult], run: RunDraws, terms: Terms) -> Measurement:
    """`baseline` is one earlier pass of the base over the held-out cases; `run` executes a batch of draws."""
    trial = PairedTrial(baseline, run, terms)
    missing = missing_cases(baseline, terms)
    if missing and (len(baseline) < MIN_CASES or not terms.seek_harm):
        return findings.too_few_cases(trial, missing, terms.deterministic)
    try:
        trial.cover("base", trial.cases)
        gain = seek_gain(trial)
        # Where each case counts once, breaks can be the very reason that no gain was shown.
        is_offset = gain.cases and not trial.varies and any(starmap(fell, trial.first_scores().values()))
        if gain.shown or is_offset or terms.seek_harm:
            return _over_whole_set(trial, gain)
        trial.require_scored()
        return _without_gain(trial, gain)
    except UnscoredError:
        return findings.unscored(trial) if trial.room else findings.cut_short(trial)


def _over_whole_set(trial: PairedTrial, gain: Significance) -> Measurement:
    trial.cover("candidate", trial.cases)
    trial.require_scored()
    whole, broken = estimate(trial), find_breaks(trial)
    breaks = past_bound(trial, broken)
    loss = seek_loss(trial) if trial.terms.seek_harm and (breaks or whole.direction < 0) else None
    trial.require_scored()
    if loss and loss.shown:
        ending = findings.broke(trial, broken, loss, "worse") if breaks else findings.lost(trial, loss)
    elif breaks:
        ending = findings.broke(trial, broken, loss or gain, "inconclusive")
    elif gain.shown and whole.direction > 0:
        ending = findings.gained(trial, gain)
    else:
        ending = _without_gain(trial, gain)
    return findings.with_whole_set(ending, trial, whole, gain, broken)


def _without_gain(trial: PairedTrial, gain: Significance) -> Measurement:
    """An agent that replays itself may have had too few failing cases for any edit to pass."""
    if not gain.shown and trial.spare < len(ARMS) and not trial.terms.seek_harm:
        return findings.cut_short(trial, gain.p_value)
    replays = trial.terms.deterministic or (bool(gain.cases) and not trial.varies)
    if missing := missing_cases(trial.baseline, replace(trial.terms, deterministic=replays)):
        return findings.too_few_cases(trial, missing, replays)
    return findings.no_gain(trial, gain)
