"""When a skill may start to spend: in its order, once the budget and the limit on pull requests have room."""

import threading

from skillkeeper.evolve.forecast import Forecast
from skillkeeper.evolve.outcome import Ended
from skillkeeper.models.budget import Usage
from skillkeeper.models.client import Models
from skillkeeper.models.shares import Share
from skillkeeper.publish.limit import PullLimit


class Admission:
    """A skill that does not fit waits for those under way, which may leave room."""

    def __init__(self, models: Models, pulls: PullLimit, dry_run: bool) -> None:
        self._models, self._pulls, self._dry_run = models, pulls, dry_run
        self._changed = threading.Condition()
        self._decided: set[int] = set()
        self._under_way: dict[int, str] = {}
        self._is_spent = False

    def admit(self, rank: int, branch: str, budget: Share, forecast: Forecast) -> None:
        """The skill then has a claim on what is forecast. If it may not start, this raises `Ended`."""
        cost = forecast.total
        with self._changed:
            while rank not in self._under_way and self._must_wait(rank, branch, budget, cost):
                budget.stop.wait(self._changed)
            self._decided.add(rank)
            self._changed.notify_all()
            self._require_room(rank, branch, budget, forecast)
            fits = budget.covers(cost)
            budget.claim(cost)
            if self._dry_run:
                raise Ended("would_run", forecast.in_words(fits), cost)
            self._under_way[rank] = branch

    def leave(self, rank: int, budget: Share, ran_out: bool) -> None:
        with self._changed:
            self._decided.add(rank)
            self._under_way.pop(rank, None)
            # While others are under way, what they have claimed may yet be freed.
            self._is_spent |= ran_out and not self._under_way
            if not self._dry_run:
                budget.claim(Usage())
            self._changed.notify_all()

    def _must_wait(self, rank: int, branch: str, budget: Share, cost: Usage) -> bool:
        if not self._decided.issuperset(range(rank)):
            return True
        is_full = self._pulls.obstacle_to(branch, [*self._under_way.values()])
        return bool(self._under_way and (is_full or not budget.covers(cost)))

    def _require_room(self, rank: int, branch: str, budget: Share, forecast: Forecast) -> None:
        cost, has_money = forecast.total, budget.covers(Usage())
        others = [each for other, each in self._under_way.items() if other != rank]
        if self._under_way.get(rank) != branch and (obstacle := self._pulls.obstacle_to(branch, others)):
            raise Ended(obstacle.ending, obstacle.reason)
        if self._models.any_down:
            raise Ended("not_started", "A model went down before its turn.")
        if self._is_spent and rank not in self._under_way:
            refusal = budget.refusal_of(cost, "By a rough forecast, this one too")
            stopped = "Before its turn came, the budget stopped another skill."
            raise Ended("not_started", f"{stopped} {refusal.cause}" if refusal else stopped)
        # A skill that has its cases plans for what there is, and its first rollouts tell its cost better.
        if budget.covers(cost) or (has_money and not forecast.lacking):
            return
        if budget.could_cover(cost) or not has_money:
            raise Ended("not_started", f"What is left of the budget would not cover it (about {cost}).", cost)
        raise Ended(
            "over_budget",
            f"A whole run's budget would not cover drafting cases and testing an edit (about {cost}).",
            cost,
        )
