"""Which skills get the budget, and in what order. Those that it covers run side by side."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from skillkeeper.evolve.eligibility import Eligible
from skillkeeper.evolve.forecast import Forecast
from skillkeeper.evolve.outcome import Ended
from skillkeeper.models.budget import Usage
from skillkeeper.models.shares import Share
from skillkeeper.project.project import Project
from skillkeeper.project.promise import Promise, promise_of
from skillkeeper.publish.plan import branch_of
from skillkeeper.publish.sightings import Sighting
from skillkeeper.state.visits import Visit
from skillkeeper.workshop import Workshop


def by_need(project: Project, skills: Sequence[Eligible]) -> list[Eligible]:
    """Commands first, then proposals that await a maintainer, then whichever skill has waited longest."""
    visits = project.state.read("visits", Visit)
    served = {visit.skill_id: visit.at.timestamp() for visit in visits if visit.worked}

    def need(each: Eligible) -> tuple[bool, bool, float, Promise]:
        ledger = project.ledger(each.place)
        promise = promise_of(project, each.id, each.place.listed, ledger.fixes.on(each.skill).audit)
        return not ledger.requests(), not ledger.pending(False), served.get(each.id, 0), promise

    return sorted(skills, key=need)


class PullLimit:
    """Nothing is spent on a proposal that could not become a pull request."""

    def __init__(self, most: int | None, sightings: Sequence[Sighting] = (), shards: int = 1) -> None:
        """`most` is None when nothing will be published."""
        self._most, self._shards = most, shards
        self._open = {each.branch for each in sightings if each.open}
        self._held = {each.branch for each in sightings if each.is_held}
        self.proposed: set[str] = set()

    def obstacle_to(self, branch: str, under_way: Sequence[str] = ()) -> Ended | None:
        if branch in self._held:
            return Ended("held", "Someone has pushed to its branch.")
        if self._most is None or branch in self._open | self.proposed:
            return None
        room = math.ceil((self._most - len(self._open)) / self._shards)
        is_full = len(self.proposed.union(under_way) - self._open) >= room
        return (
            Ended("pr_limit", f"There is no room under the limit of {self._most} pull requests.")
            if is_full
            else None
        )

    def why_not_to_audit(self, skill_id: str) -> str:
        return obstacle.reason if (obstacle := self.obstacle_to(branch_of(skill_id, False))) else ""


class Queue:
    """Skills start in order. One that does not fit waits for those under way, which may leave room."""

    def __init__(self, workshop: Workshop, pulls: PullLimit, dry_run: bool) -> None:
        self._workshop, self._pulls, self._dry_run = workshop, pulls, dry_run
        self._changed = threading.Condition()
        self._decided: set[int] = set()
        self._under_way: dict[int, str] = {}
        self._is_spent = False

    @contextmanager
    def turn(self, number: int, budget: Share) -> Iterator["Turn"]:
        try:
            yield Turn(self, number, budget)
        finally:
            with self._changed:
                self._decided.add(number)
                self._under_way.pop(number, None)
                if not self._dry_run:
                    budget.claim(Usage())
                self._changed.notify_all()

    def admit(self, number: int, budget: Share, branch: str, forecast: Forecast) -> None:
        with self._changed:
            while number not in self._under_way and self._must_wait(number, budget, branch, forecast):
                budget.stop.wait(self._changed)
            try:
                if obstacle := self._obstacle(number, budget, branch, forecast):
                    raise obstacle
                fits = budget.covers(forecast.total)
                budget.claim(forecast.total)
                if self._dry_run:
                    raise Ended("would_run", forecast.in_words(fits), forecast.total)
                self._under_way[number] = branch
            finally:
                self._decided.add(number)
                self._changed.notify_all()

    def note_that_the_budget_ran_out(self) -> None:
        self._is_spent = True

    def _must_wait(self, number: int, budget: Share, branch: str, forecast: Forecast) -> bool:
        if not self._decided.issuperset(range(number)):
            return True
        is_full = self._pulls.obstacle_to(branch, [*self._under_way.values()])
        return bool(self._under_way and (is_full or not budget.covers(forecast.total)))

    def _obstacle(self, number: int, budget: Share, branch: str, forecast: Forecast) -> Ended | None:
        if obstacle := self._pulls.obstacle_to(branch):
            return obstacle
        if self._workshop.models.any_down:
            return Ended("not_started", "A model went down before its turn.")
        if self._is_spent and number not in self._under_way:
            return Ended("not_started", "The budget ran out before its turn.")
        # A skill that has its cases plans for what there is. Its first rollouts tell its cost better.
        if budget.covers(total := forecast.total) or (not forecast.lacking and budget.covers(Usage())):
            return None
        if budget.could_cover(total) or not budget.covers(Usage()):
            return Ended("not_started", f"What is left of the budget would not cover it ({total}).", total)
        return Ended(
            "over_budget", f"A whole run's budget would not cover drafting and a round ({total}).", total
        )


@dataclass
class Turn:
    """One skill's place in the queue."""

    queue: Queue
    number: int
    budget: Share
    has_started: bool = False

    def start(self, branch: str, forecast: Forecast) -> None:
        """Before anything is spent. It raises `Ended` if the skill may not go on."""
        self.queue.admit(self.number, self.budget, branch, forecast)
        self.has_started = True
