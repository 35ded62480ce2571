"""How many rollouts a skill can still pay for, under whichever cap binds, and how many the search may use."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from skillkeeper.errors import BudgetError
from skillkeeper.evolve.forecast import Forecast
from skillkeeper.evolve.search import BATCH
from skillkeeper.gate.cost import rollouts_to_reserve
from skillkeeper.models.budget import Usage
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
        self._forecast = Forecast(workshop.config, skill, cases, {})
        self._students = 1 + len(workshop.other_students)
        self._at_first = self._budget.total, self._budget.rollouts
        self._held_out: Sequence[Case] = ()
        self._paid, self._paid_for, self._has_run = Usage(), 0, False

    def run(self, jobs: Sequence[Job]) -> list[Rollout]:
        self._workshop.say(f"running {len(jobs)} training {'case' if len(jobs) == 1 else 'cases'}")
        start, rollouts = self._budget.total, self._workshop.runner.run(jobs)
        # What came from the cache cost nothing this time, and so tells nothing of the price.
        if not (spent := self._budget.since(start)).replays:
            self._paid, self._paid_for = self._paid.plus(spent), self._paid_for + len(jobs)
        self._has_run = True
        return rollouts

    def is_deterministic(self, cases: Sequence[Case]) -> bool:
        return self._workshop.runner.is_deterministic(cases)

    def left(self) -> float:
        return min(self._budget.rollouts_left, self._in_money(), PLENTY)

    def spare(self) -> float:
        """Beyond the confirmation's, which it keeps from this skill's search and from other skills."""
        if not self._has_run:  # a forecast is rough, and the first batch will tell better
            return min(
                self._budget.rollouts_left - self._reserve(), max(self.left() - self._reserve(), BATCH)
            )
        spare = self.left() - (reserve := self._reserve())
        self._budget.set_aside(self._each.scaled(reserve), reserve)
        return spare

    @contextmanager
    def reserving_for(self, held_out: Sequence[Case]) -> Iterator[None]:
        self._held_out = held_out
        try:
            yield
        finally:
            self._budget.release()

    def shortfall(self) -> BudgetError:
        reserve, (times, cap) = self._reserve(), self._budget.times_covered(self._each, Usage())
        if not cap or self._budget.rollouts_left <= times:
            return self._budget.cap_on_rollouts.refusal(
                f"Writing an edit and measuring it (in {reserve:.0f})"
            )
        return cap.refusal(f"Writing an edit and measuring it (about {self._each.scaled(reserve)})")

    def _reserve(self) -> float:
        spent, used = self._budget.since(self._at_first[0]), self._budget.rollouts - self._at_first[1]
        total = min(self._budget.rollouts_left + used, self._in_money(had=spent), PLENTY) / self._students
        return rollouts_to_reserve(self._held_out, total) * self._students

    def _in_money(self, had: Usage = Usage()) -> float:  # noqa: B008 - it is frozen
        """A call starts only if its worst case is covered, so the last one needs that much room."""
        return self._budget.times_covered(self._each, self._forecast.largest_reply.plus(had, times=-1))[0]

    @property
    def _each(self) -> Usage:
        if not self._paid_for:
            return self._forecast.rollout
        return self._paid.scaled(MARGIN / self._paid_for)
