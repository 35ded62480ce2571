"""The method: check, audit, search, confirm, propose."""

from collections.abc import Callable, Sequence

from skillkeeper.audit.fixing import Fixer
from skillkeeper.evolve.candidate import find_candidate
from skillkeeper.evolve.confirmation import confirm_candidate
from skillkeeper.evolve.eligibility import Eligible
from skillkeeper.evolve.options import Options
from skillkeeper.evolve.outcome import Outcome
from skillkeeper.evolve.propose import propose
from skillkeeper.evolve.schedule import Schedule
from skillkeeper.evolve.turn import Turn
from skillkeeper.experience.supply import ExperienceSupply
from skillkeeper.models.keys import require_keys
from skillkeeper.project.project import Project
from skillkeeper.publish.connection import Connection
from skillkeeper.workshop import Workshop


def evolve(
    project: Project,
    workshop: Workshop,
    options: Options,
    connection: Connection | None,
    tell: Callable[[Outcome], None],
) -> None:
    """`tell` hears of each skill as it ends."""
    schedule, experience = Schedule(project, workshop, options, connection), ExperienceSupply(project)
    fixer = Fixer(project, workshop, schedule.why_not_to_audit, options.keyless, not options.only_requested)
    if options.audits(project.config) and schedule.skills and not options.keyless:
        require_keys(project.config.models, *fixer.auditor.roles)

    def audit(skills: Sequence[Eligible]) -> None:
        if options.audits(project.config):
            fixer.check(auditees := [each.as_auditee() for each in skills])
            fixer.audit(auditees)

    def improve(turn: Turn) -> Outcome:
        with turn.ending_on_errors():
            # This drafts any cases that the skill lacks, and waits until the budget has room for it.
            for due in turn.rounds_due(fixer.follow_leads):
                with turn.workshop.runner.recording() as runs:
                    candidate = find_candidate(project, turn.workshop, experience, due)  # the search
                    decision = confirm_candidate(project, turn.workshop, candidate, due)
                turn.record(due, candidate, decision, runs)
        return propose(project, turn, fixer)

    schedule.side_by_side(audit, improve, tell)
