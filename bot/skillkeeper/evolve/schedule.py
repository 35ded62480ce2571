"""Which skills get the budget, and in what order."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

from skillkeeper.errors import UsageError
from skillkeeper.models.budget import Usage
from skillkeeper.publish.sightings import Sighting
from skillkeeper.records import digest
from skillkeeper.evolve.eligibility import Eligible
from skillkeeper.rounds.obstacles import Obstacle
from skillkeeper.evolve.outcome import Outcome
from skillkeeper.project.places import Place
from skillkeeper.project.promise import Promise, promise_of
from skillkeeper.rounds.run import Run
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.visits import Visit


@dataclass(frozen=True)
class Shard:
    number: int = 1
    of: int = 1

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (found := re.fullmatch(r"(\d+)/(\d+)", text)) or not 1 <= int(found[1]) <= int(found[2]):
            raise UsageError(f"`{text}` is not a shard.", "Write I/N, with I from 1 to N, as in 2/4.")
        return cls(int(found[1]), int(found[2]))

    def holds(self, place: Place) -> bool:
        """By name, so that a skill's copies are in one shard."""
        return int(digest(place.listed.name), 16) % self.of == self.number - 1


def by_need(run: Run, eligible: Sequence[Eligible]) -> list[Eligible]:
    """Commands first, then proposals that await a maintainer, then whichever skill has waited longest."""
    served = {
        visit.skill_id: visit.at.timestamp() for visit in run.state.read("visits", Visit) if visit.worked
    }

    def need(each: Eligible) -> tuple[bool, bool, float, Promise]:
        ledger = Ledger.of(skill_id := run.skill_id(each.place), run.state)
        promise = promise_of(run, skill_id, each.place.listed, ledger.fixes.on(each.skill).audit)
        return not ledger.requests(), not ledger.pending(False), served.get(skill_id, 0), promise

    return sorted(eligible, key=need)


@dataclass
class Queue:
    """Says why a skill that is due cannot start."""

    max_open: int | None
    """None when nothing will be published."""
    sightings: Sequence[Sighting]
    shards: int = 1
    _stopped: Obstacle | None = None
    _proposed: set[str] = field(default_factory=set)
    _promised: Usage = field(default_factory=Usage)
    """In a dry run, what the skills so far would have spent."""

    def obstacle_to(self, branch: str) -> Obstacle | None:
        if any(each.branch == branch and each.is_held for each in self.sightings):
            return Obstacle("held", "Someone has pushed to its branch.")
        are_open = {each.branch for each in self.sightings if each.open}
        if self.max_open is not None and branch not in are_open | self._proposed:
            room = math.ceil((self.max_open - len(are_open)) / self.shards)
            if len(self._proposed - are_open) >= room:
                return Obstacle(
                    "pr_limit", f"There is no room under the limit of {self.max_open} pull requests."
                )
        return self._stopped

    def unaffordable(self, forecast: Usage, run: Run) -> Obstacle | None:
        """It stops no other skill: a smaller one may still fit."""
        if run.budget.covers(self._promised.plus(forecast)):
            return None
        if run.untouched_budget.covers(forecast) or not self.has_money_left(run):
            return Obstacle("not_started", f"What is left of the budget would not cover it ({forecast}).")
        return Obstacle(
            "over_budget", f"A whole run's budget would not cover drafting and a round ({forecast})."
        )

    def has_money_left(self, run: Run) -> bool:
        return self._promised == Usage() or run.budget.covers(self._promised)

    def promise(self, usage: Usage) -> None:
        self._promised = self._promised.plus(usage)

    def reserve(self, branch: str) -> None:
        self._proposed.add(branch)

    def note(self, outcome: Outcome, run: Run) -> None:
        if outcome.ending == "would_run" and outcome.forecast:
            self.promise(outcome.forecast)
        if outcome.ending == "budget":
            self._stopped = Obstacle("not_started", "The budget ran out before its turn.")
        self.note_outage(run)

    def note_outage(self, run: Run) -> None:
        if run.models.any_down:
            self._stopped = Obstacle("not_started", "A model went down before its turn.")
