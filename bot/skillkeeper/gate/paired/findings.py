"""How a comparison ended, as a record. Reasons reach later proposers, so they never name a case."""

from collections.abc import Sequence

from skillkeeper.gate.paired.breaks import fixed_cases, unsettled
from skillkeeper.gate.paired.estimate import Estimate
from skillkeeper.gate.paired.significance import GAINED_CASES, Significance
from skillkeeper.gate.paired.signs import cases_to_reach
from skillkeeper.gate.paired.trial import PairedTrial
from skillkeeper.progress import counted
from skillkeeper.state.measurement import Conclusion, GateVerdict, Measurement


def gained(trial: PairedTrial, gain: Significance) -> Measurement:
    reason = f"The edit does better on held-out cases than chance explains ({_odds(trial, gain)})."
    return _ending(trial, "better", "gain", reason, gain.p_value)


def lost(trial: PairedTrial, loss: Significance) -> Measurement:
    reason = f"The edit does worse on held-out cases than chance explains ({_odds(trial, loss)})."
    return _ending(trial, "worse", "loss", reason, loss.p_value)


def broke(
    trial: PairedTrial, broken: Sequence[str], evidence: Significance, verdict: GateVerdict
) -> Measurement:
    critical = len(trial.terms.critical.intersection(broken))
    reason = f"The edit breaks {_cases(len(broken))} that passed before"
    reason += f", {critical} marked critical" if critical else ""
    if unfinished := len(trial.unfinished.intersection(broken)):
        reason += f", {unfinished} because the run no longer finishes"
    if trial.terms.seek_harm and verdict != "worse" and not critical:
        reason += ", though chance could explain that"
    return _ending(trial, verdict, "breaks", f"{reason}.", evidence.p_value)


def no_gain(trial: PairedTrial, gain: Significance) -> Measurement:
    level = trial.terms.level
    if gain.shown:
        reason = "The edit gains in some cases, but the held-out set as a whole did not score higher."
    elif gain.p_value <= level:
        reason = f"The edit does better in only {_cases(len(gain.cases))}, and {GAINED_CASES} are needed."
    elif gain.cases and not trial.varies:
        reason = (
            f"The edit gains in {_cases(len(gain.cases))}, which chance could explain: the agent repeats "
            f"itself, so each case counts once and {cases_to_reach(level)} must gain, or more if any lose."
        )
    else:
        reason = f"In {trial.rollouts} runs of held-out cases, the edit did no better than chance explains."
    return _ending(trial, "inconclusive", "no_gain", reason, gain.p_value)


def cut_short(trial: PairedTrial, p_value: float = 1.0) -> Measurement:
    reason = f"The budget ended the measurement after {trial.rollouts} runs, with no gain shown."
    return _ending(trial, "inconclusive", "no_gain", reason, p_value).model_copy(update={"cut_short": True})


def too_few_cases(trial: PairedTrial, missing: int, replays: bool) -> Measurement:
    reason = f"Too few held-out cases to show a gain: add {missing} more"
    if replays:
        reason += " that the skill does not yet pass, as the agent repeats itself and each case counts once"
    return _ending(trial, "inconclusive", "too_few_cases", f"{reason}.")


def unscored(trial: PairedTrial) -> Measurement:
    reason = f"No decision can stand, as {trial.unscored} of {trial.rollouts} runs could not be scored."
    return _ending(trial, "inconclusive", "unscored", reason)


def with_whole_set(
    ending: Measurement, trial: PairedTrial, whole: Estimate, gain: Significance, broken: Sequence[str]
) -> Measurement:
    fixed, firsts = gain.cases | fixed_cases(trial), trial.first_scores().values()
    figures = {
        "before": whole.before,
        "after": whole.after,
        "interval": whole.interval,
        "passed_before": sum(before == 1 for before, _ in firsts),
        "passed_after": sum(after == 1 for _, after in firsts),
        "fixed": tuple(sorted(fixed.difference(broken))),
        "broken": tuple(sorted(broken)),
        "unsettled": tuple(sorted(unsettled(trial, broken))),
        "still_failing": tuple(
            case
            for case in sorted(trial.first_scores().keys() - fixed - set(broken))
            if 1 not in (*trial.scores(case, "base"), *trial.scores(case, "candidate"))
        ),
        "unmeasured": len(trial.baseline) - len(firsts),
    }
    return ending.model_copy(update=figures)


def _ending(
    trial: PairedTrial, verdict: GateVerdict, finding: Conclusion, reason: str, p_value: float = 1.0
) -> Measurement:
    return Measurement(
        verdict=verdict,
        finding=finding,
        reason=reason,
        cases=len(trial.baseline),
        rollouts=trial.rollouts,
        level=trial.terms.level,
        p_value=p_value,
    )


def _odds(trial: PairedTrial, evidence: Significance) -> str:
    return f"p = {evidence.p_value:.2g}, under the limit of {trial.terms.level:.2g}"


def _cases(count: int) -> str:
    return counted(count, "held-out case")
