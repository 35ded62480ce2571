"""One run of `evolve`: every skill is checked and audited, and then they are improved side by side."""

import math
import threading
from collections.abc import Callable

from skillkeeper.audit.fixing import Fixer
from skillkeeper.evolve.dry_run import DryRun
from skillkeeper.evolve.eligibility import Eligible, choose_skills
from skillkeeper.evolve.improve import Improver
from skillkeeper.evolve.options import Options
from skillkeeper.evolve.outcome import Outcome
from skillkeeper.evolve.propose import propose
from skillkeeper.evolve.schedule import PullLimit, Queue, by_need
from skillkeeper.evolvers.registry import evolver_named
from skillkeeper.experience.supply import Supply
from skillkeeper.parallel import in_parallel
from skillkeeper.project.project import Project
from skillkeeper.publish.connection import Connection
from skillkeeper.state.visits import Visit, last_visits
from skillkeeper.workshop import Workshop

SKILLS_FOR_A_CALL = 2
"""A skill that is writing has one call out, so it takes more skills than calls to keep every call busy."""


def evolve(
    project: Project,
    workshop: Workshop,
    options: Options,
    connection: Connection | None,
    tell: Callable[[Outcome], None],
) -> None:
    """`tell` hears of each skill as it ends."""
    evolver_named(project.config.evolver)
    pulls = PullLimit(None)
    if connection:
        sightings = connection.look() if options.dry_run else connection.listen()
        pulls = PullLimit(project.config.forge.max_open, sightings, options.shard.of)
    queue = Queue(workshop, pulls, options.dry_run)
    skills, excused = choose_skills(project, options, connection, workshop.say)
    fixer = Fixer(
        project, workshop, pulls.why_not_to_audit, options.keyless, reads=not options.only_requested
    )
    dry_run = DryRun(project, by_need(project, skills)) if options.dry_run else None
    experience, visits, one_at_a_time = Supply(project), list[Visit](), threading.Lock()

    def improve(numbered: tuple[int, Eligible]) -> None:
        number, skill = numbered
        own = workshop.for_skill(skill.folder, skill.id)
        with queue.turn(number, own.budget) as turn:
            improver = Improver(project, own, skill, options, turn, experience)
            for shortening in options.branches_due(project.ledger(skill.place)):
                outcome = improver.improve(shortening, fixer)
                if outcome.ending == "budget" and own.budget.rollouts_left == math.inf:
                    queue.note_that_the_budget_ran_out()
                with one_at_a_time:
                    if dry_run:
                        end(skill.id, dry_run.added_to(outcome, skill))
                    else:
                        end(skill.id, propose(project, skill, outcome, fixer, pulls, shortening))

    def end(skill_id: str | None, outcome: Outcome) -> None:
        visits.extend([outcome.as_visit(skill_id)] if skill_id and not options.dry_run else [])
        tell(outcome)

    try:
        if options.audits(project.config):
            if skills and not options.keyless:
                project.config.models.require_unless_keyless(*fixer.auditor.roles)
            if not dry_run:
                fixer.audit([each.as_auditee() for each in skills])
            elif not options.keyless:
                dry_run.audit(workshop.shares)
        at_once = 1 if options.dry_run else SKILLS_FOR_A_CALL * project.config.models.concurrency
        in_parallel(improve, enumerate(by_need(project, skills)), at_once)
        for place, outcome in excused:
            end(project.history.ids.get(place.listed.path), outcome)
    finally:
        earlier = last_visits(project.state)
        news = (each for each in visits if not each.repeats(earlier.get(each.skill_id)))
        project.state.add("Record how turns ended", *news)
