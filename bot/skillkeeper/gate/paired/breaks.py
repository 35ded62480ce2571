"""Cases that reliably passed and now reliably fail."""

from collections.abc import Sequence

from skillkeeper.gate.paired.draws import Arm
from skillkeeper.gate.paired.signs import TIE
from skillkeeper.gate.paired.trial import PairedTrial

FIXED_FOR_A_BREAK = 5
"""One break is allowed for this many cases fixed."""
FIXED_EDGE = 0.5
COLLAPSE = 0.5
"""A case that never had full marks also breaks if it loses this much."""
CONFIRMED = 5
CLEARED = -4
DOUBT = 3
"""In each arm, a rollout that fits a break counts 1, and one that does not takes this much away.
So a single slip, in either arm and at any time, never clears a case."""
MAX_RETESTS = 40


def fell(before: float, after: float) -> bool:
    return after < before - TIE and (before >= 1 or before - after >= COLLAPSE - TIE)


def find_breaks(trial: PairedTrial) -> list[str]:
    """Retest each case that the candidate fell short on, until it is cleared or confirmed."""
    firsts = trial.first_scores()
    if trial.terms.deterministic:
        return [case for case, scores in firsts.items() if fell(*scores)]
    suspects = [case for case, (_, after) in firsts.items() if after < 1]
    for _ in range(MAX_RETESTS):
        suspects = [case for case in suspects if _weaker(trial, case) > CLEARED]
        confirmed = [case for case in suspects if _weaker(trial, case) >= CONFIRMED]
        if past_bound(trial, confirmed) and not trial.terms.seek_harm:
            return confirmed
        doubtful = sorted(set(suspects) - set(confirmed), key=lambda case: (-_weaker(trial, case), case))
        # What is left of a tight budget goes to the likeliest.
        doubtful = doubtful[: max(trial.room // CONFIRMED, 1)]
        if not trial.draw((case, arm) for case in doubtful for arm in _retests(trial, case)):
            break
    return [case for case in suspects if _looks_broken(trial, case)]


def unsettled(trial: PairedTrial, broken: Sequence[str]) -> list[str]:
    """Cases that fell, and that there was no room to run again."""
    fallen = (case for case, scores in trial.first_scores().items() if fell(*scores))
    return [case for case in fallen if case not in broken and len(trial.scores(case, "candidate")) == 1]


def fixed_cases(trial: PairedTrial) -> set[str]:
    return {case for case in trial.cases if trial.edge(case) >= FIXED_EDGE}


def past_bound(trial: PairedTrial, broken: Sequence[str]) -> bool:
    is_critical = not trial.terms.critical.isdisjoint(broken)
    return is_critical or FIXED_FOR_A_BREAK * len(broken) > len(fixed_cases(trial).difference(broken))


def _looks_broken(trial: PairedTrial, case: str) -> bool:
    """When the retests end early. One failure is most often luck, which a critical case is not allowed."""
    has_failed_again = len(trial.scores(case, "candidate")) > 1
    return _weaker(trial, case) > 0 and (has_failed_again or case in trial.terms.critical)


def _standings(trial: PairedTrial, case: str) -> dict[Arm, int]:
    """How well the base has kept to passing, and the candidate to failing."""
    base, candidate = trial.scores(case, "base"), trial.scores(case, "candidate")
    high = max(base) if fell(max(base), candidate[0]) else 1
    fits: dict[Arm, list[bool]] = {
        "candidate": [fell(high, score) for score in candidate],
        "base": [fell(score, candidate[0]) for score in base],
    }
    return {arm: each.count(True) - DOUBT * each.count(False) for arm, each in fits.items()}


def _weaker(trial: PairedTrial, case: str) -> int:
    return min(_standings(trial, case).values())


def _retests(trial: PairedTrial, case: str) -> Sequence[Arm]:
    """The arm that is likelier to clear the case; both at once when it looks broken."""
    standings = _standings(trial, case)
    doubtful = sorted((arm for arm in standings if standings[arm] < CONFIRMED), key=standings.__getitem__)
    return doubtful if min(standings.values()) > 1 else doubtful[:1]
