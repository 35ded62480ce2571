"""Cases that reliably passed and now reliably fail."""

from collections.abc import Sequence

from skillkeeper.gate.paired.draws import Arm
from skillkeeper.gate.paired.signs import TIE
from skillkeeper.gate.paired.trial import Trial

MAX_BROKEN = 0.02
COLLAPSE = 0.5
"""A case that never had full marks also breaks if it loses this much."""
CONFIRMED = 5
CLEARED = -4
DOUBT = 3
"""In each arm, a rollout that fits a break counts 1, and one that does not takes this much away.
So a single slip, in either arm and at any time, never clears a case."""
MAX_RETESTS = 24
"""A case still in doubt after this many rounds counts as broken."""


def fell(before: float, after: float) -> bool:
    return after < before - TIE and (before >= 1 or before - after >= COLLAPSE - TIE)


def find_breaks(trial: Trial) -> list[str]:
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
        trial.draw((case, arm) for case in suspects for arm in _retests(trial, case))
    return [case for case in suspects if _weaker(trial, case) > 0]


def past_bound(trial: Trial, broken: Sequence[str]) -> bool:
    passing = sum(before >= 1 for before, _ in trial.first_scores().values())
    return len(broken) > MAX_BROKEN * passing or not trial.terms.critical.isdisjoint(broken)


def _standings(trial: Trial, case: str) -> dict[Arm, int]:
    """How well the base has kept to passing, and the candidate to failing."""
    base, candidate = trial.scores(case, "base"), trial.scores(case, "candidate")
    high = max(base) if fell(max(base), candidate[0]) else 1
    fits: dict[Arm, list[bool]] = {
        "candidate": [fell(high, score) for score in candidate],
        "base": [fell(score, candidate[0]) for score in base],
    }
    return {arm: each.count(True) - DOUBT * each.count(False) for arm, each in fits.items()}


def _weaker(trial: Trial, case: str) -> int:
    return min(_standings(trial, case).values())


def _retests(trial: Trial, case: str) -> Sequence[Arm]:
    """The arm that is likelier to clear the case; both at once when it looks broken."""
    standings = _standings(trial, case)
    doubtful = sorted((arm for arm in standings if standings[arm] < CONFIRMED), key=standings.__getitem__)
    return doubtful if min(standings.values()) > 1 else doubtful[:1]
