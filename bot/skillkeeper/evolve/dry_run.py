"""A dry run: the real schedule, with each cost taken from the budget as a forecast and nothing done."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from skillkeeper.audit.auditor import Auditor
from skillkeeper.audit.cost import expected_cost, headroom
from skillkeeper.audit.reading import parts_of, sittings_by_run
from skillkeeper.environments.survey import forecasts
from skillkeeper.evolve.eligibility import Eligible
from skillkeeper.evolve.options import Options
from skillkeeper.evolve.outcome import Outcome
from skillkeeper.evolve.schedule import Schedule
from skillkeeper.evolve.turn import Turn
from skillkeeper.evolve.workload import Workload, workload_of
from skillkeeper.models.budget import Usage
from skillkeeper.progress import doing
from skillkeeper.project.priority import priority_of
from skillkeeper.project.project import Project
from skillkeeper.publish.connection import Connection
from skillkeeper.state.spend import usd_this_month
from skillkeeper.workshop import Workshop


@dataclass(frozen=True)
class Preview:
    outcomes: Sequence[Outcome]
    """In the order of the run."""
    steps: dict[str, list[str]]
    """By path: what a model would do for each skill that the run takes."""
    workload: Workload
    """Of all the chosen skills, whether this run reaches them or not."""


def preview_of(
    project: Project, workshop: Workshop, options: Options, connection: Connection | None
) -> Preview:
    config, schedule = project.config, Schedule(project, workshop, options, connection)
    tally = _Tally(project, workshop, options, schedule)
    if options.audits(config) and not options.keyless and schedule.skills:
        config.models.require_unless_keyless(*Auditor(project, workshop, is_recorded=True).roles)
    outcomes: list[Outcome] = []
    schedule.side_by_side(tally.audit, tally.search, outcomes.append)
    # Asking the registries takes seconds, so it is done only for the skills that the run takes.
    folders = {each.place.listed.path: each.folder for each in schedule.skills}
    taken = list(dict.fromkeys(each.path for each in outcomes if each.ending == "would_run"))
    with doing("looking up the packages that would be installed"):
        installs = dict(zip(taken, forecasts(config, [folders[path] for path in taken]), strict=True))
    return Preview(
        [replace(each, notes=tuple(filter(None, [installs.get(each.path)]))) for each in outcomes],
        tally.steps,
        workload_of(
            config.budget,
            tally.all_audits,
            tally.all_searches,
            usd_this_month(project.state),
            options.shard.of,
        ),
    )


@dataclass
class _Tally:
    project: Project
    workshop: Workshop
    options: Options
    schedule: Schedule
    audits: dict[str, Usage] = field(default_factory=dict)
    """By skill id: those that this run's budget reaches."""
    all_audits: list[list[Usage]] = field(default_factory=list)
    all_searches: list[Usage] = field(default_factory=list)
    steps: dict[str, list[str]] = field(default_factory=dict)

    def audit(self, skills: Sequence[Eligible]) -> None:
        config, options = self.project.config, self.options
        if not options.audits(config) or options.keyless or options.only_requested:
            return
        for skill in sorted((each for each in skills if not each.how_built), key=self._urgency):
            earlier = self.project.ledger(skill.place).audits
            if not (runs := sittings_by_run(parts_of(skill.skill), earlier[-1].read if earlier else ())):
                continue
            self.all_audits.append(costs := [expected_cost(config, sittings) for sittings in runs])
            share = self.workshop.shares.of(f"audit of {skill.id}")
            fits = share.covers(costs[0].plus(headroom(config, runs[0])))
            if fits and not self.schedule.why_not_to_audit(skill.id):
                share.claim(costs[0])
                self.audits[skill.id] = costs[0]

    def search(self, turn: Turn) -> Outcome:
        with turn.ending_on_errors():
            next(turn.rounds_due(lambda _: False), None)  # its admission ends a turn that would spend
        outcome, audit = turn.outcome, None if turn.shortening else self.audits.get(turn.skill.id)
        search = outcome.forecast if outcome.ending == "would_run" else None
        if turn.forecast:
            self.all_searches.append(turn.forecast.total)
        steps = ["audit it"] * bool(audit) + list(turn.forecast.steps if search and turn.forecast else ())
        self.steps.setdefault(outcome.path, []).extend(steps)
        if outcome.ending == "audited":
            return outcome.ending_in("would_run", "It would be audited without a model, at no cost.")
        if not audit:
            return outcome
        later = outcome.reason if search else f"No search for an edit would follow. {outcome.reason}"
        outcome = replace(outcome, unchanged=False, forecast=audit.plus(search or Usage()))
        return outcome.ending_in("would_run", f"A model would audit it: about {audit}. {later}")

    def _urgency(self, skill: Eligible) -> tuple[object, ...]:
        audit = self.project.ledger(skill.place).fixes.on(skill.skill).audit
        return priority_of(self.project, skill.id, skill.folder, audit).for_audit(bool(audit and audit.read))
