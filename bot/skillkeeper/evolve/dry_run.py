"""What a dry run says about the audit and the installs, which it does not make."""

from collections.abc import Sequence
from dataclasses import replace

from skillkeeper.audit.cost import expected_cost
from skillkeeper.audit.reading import parts_of, sittings_for
from skillkeeper.environments.survey import forecasts
from skillkeeper.evolve.eligibility import Eligible
from skillkeeper.evolve.options import Options
from skillkeeper.evolve.outcome import Outcome
from skillkeeper.evolve.schedule import Schedule
from skillkeeper.evolve.turn import Turn
from skillkeeper.models.budget import Usage
from skillkeeper.models.shares import Shares
from skillkeeper.project.project import Project
from skillkeeper.workshop import Workshop


class DryRun:
    def __init__(self, project: Project, workshop: Workshop, options: Options, schedule: Schedule) -> None:
        self._project, skills = project, schedule.by_need()
        told = forecasts(project.config, [each.folder for each in skills])
        self._installs = {each.id: text for each, text in zip(skills, told, strict=True)}
        self._audits: dict[str, Usage] = {}
        if options.audits(project.config) and not options.keyless and not options.only_requested:
            self._audit([each for each in skills if not schedule.why_not_to_audit(each.id)], workshop.shares)

    def _audit(self, skills: Sequence[Eligible], shares: Shares) -> None:
        """Takes from the budget what a model's audits would cost, for as many skills as it reaches."""
        for each in skills:
            audits = self._project.ledger(each.place).audits
            sittings = sittings_for(parts_of(each.skill), audits[-1].read if audits else ())
            cost, share = expected_cost(self._project.config, sittings), shares.of(f"audit of {each.id}")
            if cost.calls and not each.how_built and share.covers(cost):
                share.claim(cost)
                self._audits[each.id] = cost

    def added_to(self, turn: Turn) -> Outcome:
        skill = turn.skill
        outcome = replace(turn.outcome, notes=tuple(filter(None, [self._installs[skill.id]])))
        if outcome.ending == "audited":
            return outcome.ending_in("would_run", "It would be audited without a model, at no cost.")
        if not (audit := self._audits.get(skill.id)):
            return outcome
        plays = outcome.ending == "would_run" and outcome.forecast
        later = outcome.reason if plays else f"No round would follow. {outcome.reason}"
        outcome = replace(outcome, unchanged=False, forecast=audit.plus(plays or Usage()))
        return outcome.ending_in("would_run", f"A model would audit it: about {audit}. {later}")
