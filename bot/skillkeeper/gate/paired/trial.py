"""The rollouts of one comparison: asks for them, and remembers what they showed."""

import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from skillkeeper.gate.paired.draws import ARMS, Arm, Draw, DrawResult, RunDraws, Terms
from skillkeeper.gate.paired.signs import sign
from skillkeeper.records import digest

MAX_UNSCORED = 0.2
EARLY_ROLLOUTS = 20
"""A few outages in the first batch are judged against this many rollouts, not against the batch."""
ATTEMPTS = 3
LOSSES_TO_BLAME = 3
"""Under the candidate, and as many again for each loss under the base."""
INQUIRY_PAIRS = 5


class UnscoredError(Exception):
    """Too much went unscored for any decision to stand."""


class PairedTrial:
    def __init__(self, baseline: Mapping[str, DrawResult], run: RunDraws, terms: Terms) -> None:
        self.baseline = baseline
        self.terms = terms
        self.cases = sorted(baseline, key=digest)
        """Shuffled, so that a search that stops early does not follow the eval file's order."""
        self.rollouts = 0
        self.unscored = 0
        self.varies = terms.varies
        """Whether some case and arm has given two different scores. Words can vary while scores are fixed."""
        self.unfinished: set[str] = set()
        """Cases that are lost under the candidate alone. There each loss counts as 0."""
        self.asked: Counter[tuple[str, Arm]] = Counter()
        self._run = run
        self._scores: dict[tuple[str, Arm], list[float]] = {(c, a): [] for c in baseline for a in ARMS}
        self._losses: Counter[tuple[str, Arm]] = Counter(
            (case, "base") for case, outcome in baseline.items() if outcome.suspect
        )
        self._stumbles: Counter[tuple[str, Arm]] = Counter(
            (case, "base") for case, outcome in baseline.items() if outcome.stumbled
        )
        """The losses, and those that a second try made up for."""
        self._lone_stumbles = 0
        """The candidate's, over all cases, in pairs that ran at once and that the base finished."""
        for case, outcome in baseline.items():
            self._remember(case, "base", outcome)

    @property
    def room(self) -> int:
        """Draws past it are not made."""
        return int(min(max(self.terms.room(), 0), sys.maxsize))

    @property
    def spare(self) -> int:
        """The room beyond one rollout of the candidate on each case."""
        return self.room - sum(not self.asked[case, "candidate"] for case in self.cases)

    def scores(self, case: str, arm: Arm) -> Sequence[float]:
        """In the order drawn; the base's begin with the baseline pass."""
        return self._scores[case, arm]

    def first_scores(self) -> dict[str, tuple[float, float]]:
        """Base and candidate, for each case that has both. No result influenced which rollouts these are."""
        both = ((case, self.scores(case, "base"), self.scores(case, "candidate")) for case in self.cases)
        return {case: (base[0], candidate[0]) for case, base, candidate in both if base and candidate}

    def edge(self, case: str) -> float:
        """Over all the case's rollouts, how much more often the candidate is ahead than behind: -1 to 1."""
        base, candidate = self.scores(case, "base"), self.scores(case, "candidate")
        signs = [sign(after - before) for before in base for after in candidate]
        return sum(signs) / max(len(signs), 1)

    def draw(self, wanted: Iterable[tuple[str, Arm]]) -> list[float | None]:
        made = self._made(wanted)
        # A second try excuses a stumble, unless the candidate has clearly more of them than the base.
        is_excused = self._stumbles_of("candidate") < 2 * (1 + self._stumbles_of("base"))
        further = self._inquire(
            [
                draw.case
                for draw, each in made
                if draw.arm == "candidate" and (each.suspect if is_excused else each.stumbled)
            ]
        )
        scores = [self._remember(draw.case, draw.arm, outcome) for draw, outcome in (*made, *further)]
        self.unscored += scores.count(None)
        if self.unscored > MAX_UNSCORED * max(self.rollouts, EARLY_ROLLOUTS):
            raise UnscoredError
        return scores[: len(made)]

    def cover(self, arm: Arm, cases: Sequence[str]) -> None:
        """Get a first score for each case, unless it is lost again and again."""
        for attempt in range(ATTEMPTS):
            unseen = (case for case in cases if not self.scores(case, arm) and self._losses[case, arm] < 2)
            self.draw((case, arm) for case in unseen if self.asked[case, arm] <= attempt)

    def require_scored(self) -> None:
        """A few cases that cannot be scored are left out. One that an outage took is waited for."""
        lacking = [(case, arm) for case, arm in self.asked if not self.scores(case, arm)]
        lost = {case for case, _ in lacking}
        if not self.room:
            lost |= {case for case in self.cases if not self.asked[case, "candidate"]}
        if (
            any(self.asked[each] >= ATTEMPTS and not self._losses[each] for each in lacking)
            or self.unscored > MAX_UNSCORED * self.rollouts
            or len(lost) > MAX_UNSCORED * len(self.cases)
            or lost & self.terms.critical
        ):
            raise UnscoredError

    def _inquire(self, cases: Sequence[str]) -> list[tuple[Draw, DrawResult]]:
        """Runs both arms at once where the candidate was lost. A provider's bad minute hits them alike."""
        made: list[tuple[Draw, DrawResult]] = []
        finished: Counter[tuple[str, Arm]] = Counter()
        doubtful = [case for case in dict.fromkeys(cases) if case not in self.unfinished]
        for _ in range(INQUIRY_PAIRS):
            self._blame_if_unsteady(cases)
            doubtful = [case for case in doubtful if case not in self.unfinished]
            doubtful = [c for c in doubtful if max(self._losses[c, "base"], finished[c, "candidate"]) < 2]
            made += (pairs := self._made((case, arm) for case in doubtful for arm in ARMS))
            clean = {(d.case, d.arm) for d, each in pairs if each.score is not None and not each.stumbled}
            finished.update(clean)
            self._lone_stumbles += sum(each.stumbled and (d.case, "base") in clean for d, each in pairs)
            self.unfinished.update(
                case
                for case in doubtful
                if self._losses[case, "candidate"] >= LOSSES_TO_BLAME * (1 + self._losses[case, "base"])
                if finished[case, "base"]
            )
        self._blame_if_unsteady(cases)
        return made

    def _blame_if_unsteady(self, cases: Sequence[str]) -> None:
        """An edit that loses runs only some of the time shows in the cases together, and in no one alone."""
        if self._lone_stumbles >= LOSSES_TO_BLAME * (1 + self._stumbles_of("base")):
            self.unfinished.update(case for case in cases if self.scores(case, "base"))

    def _stumbles_of(self, arm: Arm) -> int:
        """A case that the base never finishes says nothing of the edit."""
        return sum(n for (case, its), n in self._stumbles.items() if its == arm and self.scores(case, "base"))

    def _made(self, wanted: Iterable[tuple[str, Arm]]) -> list[tuple[Draw, DrawResult]]:
        draws = []
        for case, arm in islice(wanted, self.room):
            self.asked[case, arm] += 1
            draws.append(Draw(case, arm, self.asked[case, arm]))
        made = list(zip(draws, self._run(draws) if draws else [], strict=True))
        self.rollouts += len(draws)
        self._losses.update((draw.case, draw.arm) for draw, outcome in made if outcome.suspect)
        self._stumbles.update((draw.case, draw.arm) for draw, outcome in made if outcome.stumbled)
        return made

    def _remember(self, case: str, arm: Arm, outcome: DrawResult) -> float | None:
        is_blamed = outcome.stumbled and arm == "candidate" and case in self.unfinished
        if (score := 0 if is_blamed else outcome.score) is not None:
            self._scores[case, arm].append(score)
            self.varies |= bool(sign(score - self._scores[case, arm][0]))
        return score
