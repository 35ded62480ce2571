"""Where the rollouts go, and when to give up. Nothing here can make the test invalid, only slow or weak."""

from itertools import cycle, islice

from skillkeeper.gate.paired.betting import BettingTest
from skillkeeper.gate.paired.draws import ARMS, Arm
from skillkeeper.gate.paired.trial import PairedTrial

MIN_EDGE = 0.2
SCOUTS_PER_CASE = 3
CREDIT = 8
"""The rollouts that each net win adds to the search's patience."""
MAX_CREDIT = 64


def patience(cases: int) -> int:
    """The rollouts that an edit gets before it has won anything."""
    return min(22 + cases // 5, 37)


def pursue(test: BettingTest, cases_needed: int) -> bool:
    """Play until the level is reached, in that many distinct cases, or is not worth more rollouts."""
    trial = test.trial
    limit = trial.rollouts + patience(len(trial.baseline))
    while test.wins_needed or len(test.cases_won) < cases_needed:
        credit = min(CREDIT * max(test.net_wins, 0), MAX_CREDIT)
        room = min(limit + credit - trial.rollouts, trial.terms.concurrency, trial.spare)
        if room <= 0 or trial.spare < len(ARMS) or not _advance(test, room):
            return False
    return True


def seek_variation(trial: PairedTrial) -> None:
    """Rerun until some case gives two different scores. A failure seen once is likeliest to be luck."""
    seen = [(case, arm) for case in trial.cases for arm in ARMS if trial.scores(case, arm)]
    seen.sort(key=lambda each: (len(trial.scores(*each)), trial.scores(*each)[0]))
    reruns = islice(cycle(seen), patience(len(trial.baseline)))
    while not trial.varies and trial.room and (batch := list(islice(reruns, trial.terms.concurrency))):
        trial.draw(batch)


def _advance(test: BettingTest, room: int) -> bool:
    if leads := _leads(test, max(min(test.wins_needed, room // 2), 1)):
        test.play(leads)
        return True
    # Losses are sought only after every case has been run, which leaves nothing to scout.
    scouts = _scouts(test)[:room] if test.direction > 0 else []
    return bool(test.trial.draw(scouts))


def _leads(test: BettingTest, count: int) -> list[str]:
    """The cases likeliest to win a pair. Once the level is reached, only a new case is of use."""
    trial, won = test.trial, test.cases_won
    edges = {c: test.direction * trial.edge(c) for c in trial.cases if test.wins_needed or c not in won}
    if unbeaten := [case for case, edge in edges.items() if edge == 1 and case in won]:
        return list(islice(cycle(sorted(unbeaten, key=lambda case: _asked(trial, case))), count))
    leads = [case for case, edge in edges.items() if edge > MIN_EDGE]
    return sorted(leads, key=lambda case: -edges[case])[:count]


def _scouts(test: BettingTest) -> list[tuple[str, Arm]]:
    """Single rollouts that may turn up a lead. They are never evidence."""
    trial, won = test.trial, test.cases_won
    cases = [case for case in trial.cases if trial.scores(case, "base") and case not in won]
    cases.sort(key=lambda case: (_asked(trial, case), min(trial.scores(case, "base"))))
    scouts = [(case, _scout_arm(trial, case)) for case in cases if _asked(trial, case) < SCOUTS_PER_CASE]
    untried = [scout for scout in scouts if scout[1] == "candidate" and not trial.asked[scout]]
    return untried or scouts


def _scout_arm(trial: PairedTrial, case: str) -> Arm:
    """A lead needs a base that can fall short and a candidate that can do better. Seek what is missing."""
    shortfall_seen = min(trial.scores(case, "base")) < 1
    return "candidate" if shortfall_seen and 1 not in trial.scores(case, "candidate") else "base"


def _asked(trial: PairedTrial, case: str) -> int:
    return sum(trial.asked[case, arm] for arm in ARMS)
