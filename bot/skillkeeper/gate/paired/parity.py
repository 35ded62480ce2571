"""Showing that a candidate is no worse, which a failure to show that it is worse does not.

The bet is that the mean change is above -MARGIN. If it is not, the wealth from one pass over all the cases
has a mean of at most 1, however the loss is spread among them. So wealth is read only between passes.
"""

import math
from collections.abc import Mapping

from skillkeeper.gate.paired import findings
from skillkeeper.gate.paired.breaks import find_breaks
from skillkeeper.gate.paired.draws import ARMS, DrawResult, RunDraws, Terms
from skillkeeper.gate.paired.estimate import estimate
from skillkeeper.gate.paired.significance import Significance
from skillkeeper.gate.paired.trial import PairedTrial, UnscoredError
from skillkeeper.state.measurement import Measurement

MARGIN = 0.1
STAKE = 0.7
MAX_PAIRS = 120
HOPELESS = 0.1


def show_parity(baseline: Mapping[str, DrawResult], run: RunDraws, terms: Terms) -> Measurement:
    trial = PairedTrial(baseline, run, terms)
    # Equal scores are the best to be expected of a cut, and they take this many pairs.
    needed = math.ceil(-math.log(terms.level, 1 + STAKE * MARGIN))
    if terms.deterministic and (missing := needed - len(baseline)) > 0:
        reason = f"The agent repeats itself, so each case counts once: add {missing} held-out cases."
        return findings.too_few_cases(trial, 0, replays=True).model_copy(update={"reason": reason})
    if trial.room < len(ARMS) * len(baseline) * math.ceil(needed / len(baseline)):
        return findings.cut_short(trial)
    try:
        trial.cover("base", trial.cases)
        p_value = 1 / max(_wealth(trial), 1)
        broken = find_breaks(trial) if p_value <= terms.level else []
        trial.require_scored()
    except UnscoredError:
        return findings.unscored(trial)
    evidence = Significance(p_value <= terms.level, p_value, frozenset())
    ending = findings.broke(trial, broken, evidence, "inconclusive") if broken else _ending(trial, evidence)
    return findings.with_whole_set(ending, trial, estimate(trial), evidence, broken)


def _wealth(trial: PairedTrial) -> float:
    wealth, cases = 1.0, sorted(trial.baseline)
    for _ in range(max(1, MAX_PAIRS // len(cases))):
        if trial.room < len(ARMS) * len(cases):
            break
        scores = trial.draw((case, arm) for case in cases for arm in ARMS)
        for before, after in zip(scores[::2], scores[1::2], strict=True):
            if before is not None and after is not None:
                wealth *= 1 + STAKE * (after - before + MARGIN)
        # At temperature 0 a further pass would only be paid for again.
        if not HOPELESS < wealth < 1 / trial.terms.level or trial.terms.deterministic:
            break
    return wealth


def _ending(trial: PairedTrial, evidence: Significance) -> Measurement:
    if not evidence.shown and trial.room < len(ARMS) * len(trial.cases):
        return findings.cut_short(trial, evidence.p_value)
    claim = f"that the shorter skill loses under {100 * MARGIN:.0f} points of 100"
    shown = "no_worse" if evidence.shown else "no_gain"
    reason = f"{trial.rollouts} runs of held-out cases {'show' if evidence.shown else 'do not show'} {claim}."
    return findings.no_gain(trial, evidence).model_copy(update={"finding": shown, "reason": reason})
