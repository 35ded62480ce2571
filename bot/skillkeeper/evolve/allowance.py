"""How many rollouts a skill can still pay for, under whichever cap binds, and how many the search may use."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce

from skillkeeper.errors import BudgetError
from skillkeeper.evolve.forecast import Forecast
from skillkeeper.evolve.search import BATCH, FEWEST_TRIED, FIRST_WRITING
from skillkeeper.gate.cost import TIGHT, rollouts_to_reserve
from skillkeeper.models.budget import Cap, Usage
from skillkeeper.progress import counted, stage
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill
from skillkeeper.workshop import Workshop

MARGIN = 1.15
"""Held-out cases and longer versions of the skill can cost more than the runs so far did."""
PLENTY = 1e6


class Allowance:
    """It also runs the search's rollouts, since what they cost tells what later ones will."""

    def __init__(self, workshop: Workshop, skill: Skill, cases: Sequence[Case]) -> None:
        self._workshop, self._budget = workshop, workshop.budget
        forecast = Forecast(workshop.config, skill, cases, {})
        self._forecast, self._largest_reply = forecast.rollout, forecast.largest_reply
        self._spent_before, self._rollouts_before = self._budget.total, self._budget.rollouts
        self._digest = skill.digest
        self._held_out: Sequence[Case] = ()
        self._paid, self._paid_for, self._has_run = Usage(), 0, False

    def run(self, jobs: Sequence[Job]) -> list[Rollout]:
        again = " again, to tell real failures from bad luck" * all(job.repeat for job in jobs)
        edited = " with an edit" * any(job.skill.digest != self._digest for job in jobs)
        stage(f"running {counted(len(jobs), 'training case')}{edited}{again}")
        start, rollouts = self._budget.total, self._workshop.runner.run(jobs)
        spent, count = self._budget.since(start), len(jobs)
        if spent.replays:  # what came from the cache was free this time, and counts at what it first cost
            costs = [each.usage for each in rollouts if each.usage]
            spent, count = reduce(Usage.plus, costs, Usage()), len(costs)
        self._paid, self._paid_for = self._paid.plus(spent), self._paid_for + count
        self._has_run = True
        return rollouts

    def is_deterministic(self, cases: Sequence[Case]) -> bool:
        return self._workshop.runner.is_deterministic(cases)

    def left(self) -> float:
        return min(self._budget.rollouts_left, self._in_money()[0])

    @contextmanager
    def reserving_for(self, held_out: Sequence[Case]) -> Iterator[None]:
        """Inside it, what a measurement on these cases needs is kept from all other spending."""
        self._held_out = held_out
        try:
            yield
        finally:
            self._budget.release()

    def spare(self) -> float:
        """What is left beyond that reserve, which it brings up to date."""
        (cost, count), reserve = self._price, self._reserve()
        if not self._has_run:  # a forecast is rough, and the first batch will tell better
            return min(self._budget.rollouts_left - reserve, max(self.left() - reserve, BATCH))
        self._budget.set_aside(cost.scaled(reserve / count), reserve)
        return self.left() - reserve

    @property
    def is_bound_by_money(self) -> bool:
        """Rather than by the cap on rollouts, which the next run would meet at the same point."""
        return self._in_money()[0] < self._budget.rollouts_left

    def refusal(self, purpose: str) -> BudgetError:
        cap = self._in_money()[1] if self.is_bound_by_money else None
        return (cap or self._budget.cap_on_rollouts).refusal(purpose)

    def refusal_to_write(self) -> BudgetError:
        """With what an edit and its measurement would need, at what the rollouts so far have cost."""
        purpose, (cost, count) = "Writing an edit and measuring it", self._price
        students = 1 + len(self._workshop.other_students)
        reserve = max(self._reserve(), students * rollouts_to_reserve(self._held_out, TIGHT))
        needed = cost.scaled((reserve + FIRST_WRITING + FEWEST_TRIED) / count).plus(self._largest_reply)
        estimated = self._budget.refusal_of(needed, purpose) if self.is_bound_by_money else None
        return estimated or self.refusal(purpose)

    def _reserve(self) -> float:
        """It depends on the whole of the round's budget, with what has been spent of it."""
        made, spent = self._budget.rollouts - self._rollouts_before, self._budget.since(self._spent_before)
        whole = min(self._budget.rollouts_left + made, self._in_money(refunded=spent)[0])
        students = 1 + len(self._workshop.other_students)
        return students * rollouts_to_reserve(self._held_out, whole / students)

    def _in_money(self, refunded: Usage | None = None) -> tuple[float, Cap | None]:
        """A call starts only if its worst case is covered, so that much is left for the last one."""
        cost, count = self._price
        times, cap = self._budget.times_covered(cost, self._largest_reply.plus(refunded or Usage(), times=-1))
        return min(times * count, PLENTY), cap

    @property
    def _price(self) -> tuple[Usage, float]:
        """A cost, and how many rollouts it buys."""
        return (self._paid, self._paid_for / MARGIN) if self._paid_for else (self._forecast, 1)
