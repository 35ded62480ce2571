"""A run's skills, in the order of their need, and side by side."""

import itertools
import math
import threading
from collections.abc import Callable, Sequence
from functools import partial

from skillkeeper.evolve.admission import Admission
from skillkeeper.evolve.eligibility import Eligible, choose_skills
from skillkeeper.evolve.options import Options
from skillkeeper.evolve.outcome import Outcome
from skillkeeper.evolve.turn import Turn
from skillkeeper.evolvers.registry import evolver_named
from skillkeeper.gate.measure import LEVEL
from skillkeeper.parallel import in_parallel
from skillkeeper.progress import counting, doing
from skillkeeper.project.priority import Priority, priority_of, unmatched_priorities
from skillkeeper.project.project import Project
from skillkeeper.publish.branch_names import branch_of
from skillkeeper.publish.connection import Connection
from skillkeeper.publish.limit import PullLimit
from skillkeeper.skills.discovery import rank_of
from skillkeeper.state.visits import Visit, last_visits
from skillkeeper.workshop import Workshop

SKILLS_FOR_A_CALL = 2
"""A skill that is writing has one call out, so it takes more skills than calls to keep every call busy."""


class Schedule:
    def __init__(
        self, project: Project, workshop: Workshop, options: Options, connection: Connection | None
    ) -> None:
        evolver_named(project.config.evolver)  # a wrong name is found before anything is spent
        self._project, self._workshop, self._options = project, workshop, options
        with doing("reading the pull requests"):
            sightings = (
                [] if not connection else connection.look() if options.dry_run else connection.listen()
            )
        self._pulls = PullLimit(
            project.config.forge.max_open if connection else None, sightings, options.shard.of
        )
        with doing("reading the skills and their history"):
            self.skills, self._excused = choose_skills(project, options, connection, workshop.say)
        for warning in unmatched_priorities([each.listed for each in project.places], project.config):
            workshop.say(warning)

    def why_not_to_audit(self, skill_id: str) -> str:
        obstacle = self._pulls.obstacle_to(branch_of(skill_id, False))
        return f"The audit by a model waits until {obstacle.until}." if obstacle else ""

    def _groups(self) -> list[list[Eligible]]:
        """The config's `priority`, with any skill that a maintainer is waiting on, and then the others."""
        config, first, rest = self._project.config, list[Eligible](), list[Eligible]()
        for each in self.skills:
            is_listed = rank_of(each.place.listed.name, each.place.listed.path, config) < len(config.priority)
            is_first = is_listed or (config.priority and self._project.ledger(each.place).requests())
            (first if is_first else rest).append(each)
        return [group for group in (first, rest) if group]

    def _by_need(self, skills: Sequence[Eligible]) -> list[Eligible]:
        """Commands, `priority`, proposals that await a maintainer, then whichever has waited longest."""
        visits = self._project.state.read("visits", Visit)
        served = {visit.skill_id: visit.at.timestamp() for visit in visits if visit.worked}

        def need(each: Eligible) -> tuple[bool, int, bool, float, Priority]:
            ledger = self._project.ledger(each.place)
            priority = priority_of(
                self._project, each.id, each.place.listed, ledger.fixes.on(each.skill).audit
            )
            last_served = served.get(each.id, 0)
            return not ledger.requests(), priority.rank, not ledger.pending(False), last_served, priority

        return sorted(skills, key=need)

    def side_by_side(
        self,
        audit: Callable[[Sequence[Eligible]], None],
        improve: Callable[[Turn], Outcome],
        tell: Callable[[Outcome], None],
    ) -> None:
        """Audits cost least, so every skill of a group has its audit before any has a search."""
        project, options = self._project, self._options
        admission, telling = Admission(self._workshop.models, self._pulls, options.dry_run), threading.Lock()
        visits: list[Visit] = []

        def end(outcome: Outcome) -> None:
            with telling:
                self._pulls.proposed.update([outcome.plan.branch] if outcome.plan else [])
                if skill_id := project.history.ids.get(outcome.path):
                    visits.append(outcome.as_visit(skill_id))
                tell(outcome)

        def take_turns(numbered: tuple[int, Eligible]) -> None:
            (rank, skill), ran_out = numbered, False
            own = self._workshop.for_skill(skill.folder, skill.id)
            try:
                for shortening in (modes := options.shortening_modes(project.ledger(skill.place))):
                    admit = partial(admission.admit, rank, branch_of(skill.id, shortening), own.budget)
                    end(
                        outcome := improve(
                            Turn(project, own, options, skill, shortening, admit, LEVEL / len(modes))
                        )
                    )
                    # A cap on this skill's rollouts says nothing of what is left for the others.
                    ran_out |= outcome.ending == "budget" and own.budget.rollouts_left == math.inf
            finally:
                admission.leave(rank, own.budget, ran_out)

        try:
            at_once = 1 if options.dry_run else SKILLS_FOR_A_CALL * project.config.models.concurrency
            ranks = itertools.count()
            for group in self._groups():
                audit(group)
                numbered = [(next(ranks), each) for each in self._by_need(group)]
                with counting(
                    "planning" if options.dry_run else "improving skills", len(group), "skill"
                ) as count:
                    in_parallel(count.each(take_turns, lambda pair: pair[1].folder.name), numbered, at_once)
            for outcome in self._excused:
                end(outcome)
        finally:
            earlier = last_visits(project.state)
            news = [each for each in visits if not each.repeats(earlier.get(each.skill_id))]
            project.state.add("Record how turns ended", *([] if options.dry_run else news))
