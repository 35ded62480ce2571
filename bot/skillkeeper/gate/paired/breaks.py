"""Cases that reliably passed and now reliably fail."""

from collections.abc import Sequence

from skillkeeper.gate.paired.draws import ARMS, Arm
from skillkeeper.gate.paired.signs import TIE
from skillkeeper.gate.paired.trial import Trial

MAX_BROKEN = 0.02
COLLAPSE = 0.5
"""A case that never had full marks also breaks if it loses this much."""
CONFIRMED = 10
DOUBT = 3
"""Each rollout that fits a break counts 1, and each that does not takes this much away."""
MAX_RETESTS = 16
"""A case still in doubt after this many rounds counts as broken."""


def fell(before: float, after: float) -> bool:
    return after < before - TIE and (before >= 1 or before - after >= COLLAPSE - TIE)


def find_breaks(trial: Trial) -> list[str]:
    """Retest each case that fell until it is cleared or confirmed, or the edit is lost whatever they show."""
    suspects = [case for case, scores in trial.first_scores().items() if fell(*scores)]
    for _ in range(0 if trial.terms.deterministic else MAX_RETESTS):
        confirmed = [case for case in suspects if _suspicion(trial, case) >= CONFIRMED]
        if past_bound(trial, confirmed) and not trial.terms.seek_harm:
            return confirmed
        doubtful = [case for case in suspects if 0 < _suspicion(trial, case) < CONFIRMED]
        trial.draw((case, arm) for case in doubtful for arm in _retests(trial, case))
    return [case for case in suspects if _suspicion(trial, case) > 0]


def past_bound(trial: Trial, broken: Sequence[str]) -> bool:
    passing = sum(before >= 1 for before, _ in trial.first_scores().values())
    return len(broken) > MAX_BROKEN * passing or not trial.terms.critical.isdisjoint(broken)


def _suspicion(trial: Trial, case: str) -> int:
    base, candidate = trial.scores(case, "base"), trial.scores(case, "candidate")
    fits = [fell(score, candidate[0]) for score in base] + [fell(base[0], score) for score in candidate]
    return fits.count(True) - DOUBT * fits.count(False)


def _retests(trial: Trial, case: str) -> Sequence[Arm]:
    """One rollout while one could clear the case, then both arms at once."""
    if _suspicion(trial, case) > DOUBT:
        return ARMS
    return [min(reversed(ARMS), key=lambda arm: len(trial.scores(case, arm)))]
