"""Joins a skill's audit and its turn into one outcome and one branch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from skillkeeper.audit.cost import expected_cost
from skillkeeper.audit.leads import as_finding
from skillkeeper.audit.reading import parts_of, sittings_for
from skillkeeper.environments.survey import forecasts
from skillkeeper.errors import OutsideError, SkillError, UsageError
from skillkeeper.models.budget import Usage
from skillkeeper.publish.plan import leave_branch, local_plan
from skillkeeper.rounds.eligibility import Eligible
from skillkeeper.rounds.fixing import Fixer
from skillkeeper.rounds.outcome import Outcome
from skillkeeper.rounds.queue import by_need
from skillkeeper.rounds.turn import Turn
from skillkeeper.state.audits import leads_of
from skillkeeper.state.fixes import Fixed
from skillkeeper.state.ledger import Ledger


@dataclass
class Improver:
    turn: Turn
    fixer: Fixer
    only_requested: bool
    _forecasts: dict[str, Usage] = field(default_factory=dict)
    """In a dry run, what a model's audit would cost, for the skills that the budget reaches."""
    _installs: dict[str, str] = field(default_factory=dict)
    """And by folder, what would be installed."""

    def audit(self, eligible: Sequence[Eligible]) -> None:
        run, schedule = self.turn.run, self.turn.schedule
        if schedule.dry_run:
            told = forecasts(run.config, [each.folder for each in eligible])
            self._installs = {each.place.listed.path: text for each, text in zip(eligible, told, strict=True)}
        if not (run.config.stages.audit or self.fixer.keyless) or schedule.shorten:
            return
        if eligible and not self.fixer.keyless:
            run.config.models.require_unless_keyless(*self.fixer.auditor.roles)
        if not schedule.dry_run:
            self.fixer.audit(eligible)
            return
        for each in () if self.fixer.keyless else by_need(run, eligible):
            audits = Ledger.of(skill_id := run.skill_id(each.place), run.state).audits
            cost = expected_cost(
                run.config, sittings_for(parts_of(each.skill), audits[-1].read if audits else ())
            )
            if cost.calls and not each.built and not self.turn.queue.unaffordable(cost, run):
                self.turn.queue.promise(cost)
                self._forecasts[skill_id] = cost

    def outcomes_of(self, eligible: Eligible) -> Iterator[Outcome]:
        """One for each of its branches that is due: the usual one, and the one that shortens it."""
        run, listed = self.turn.run, eligible.place.listed
        asked = {each.shortening for each in Ledger.of(run.skill_id(eligible.place), run.state).requests()}
        due = asked if self.only_requested else asked | {self.turn.schedule.shorten}
        if eligible.built or self.fixer.keyless or not due:
            ending = ("built", eligible.built) if eligible.built else ("audited", "")
            yield self._proposed(
                eligible, Outcome(listed.name, listed.path).ending_in(*ending), shorten=False
            )
            return
        for shorten in sorted(due):
            yield self._proposed(eligible, self._played(eligible, shorten), shorten)

    def _played(self, eligible: Eligible, shorten: bool) -> Outcome:
        run, turn = self.turn.run, replace(self.turn, schedule=replace(self.turn.schedule, shorten=shorten))
        skill_id, start = run.skill_id(eligible.place), run.runner.rollouts + run.budget.total.calls
        run.use_environment_of(eligible.folder)
        turn.queue.note(outcome := turn.take(eligible), run)
        is_audited = skill_id in self.fixer.results and not shorten
        is_level_spent = outcome.ending != "proposed" and any(each.measurement for each in outcome.rounds)
        # An edit must be measured on top of the fixes.
        if is_audited and self.fixer.follow_leads(skill_id) and not is_level_spent:
            turn.queue.note(outcome := turn.take(eligible), run)
        return replace(outcome, worked=run.runner.rollouts + run.budget.total.calls > start)

    def _proposed(self, eligible: Eligible, outcome: Outcome, shorten: bool) -> Outcome:
        """Fixes, and rounds that were accepted, stand however the turn ended."""
        run, repository = self.turn.run, eligible.place.repository
        skill_id, remote = run.skill_id(eligible.place), run.config.forge.remote
        if self.turn.schedule.dry_run:
            return self._foretold(eligible, outcome, self._forecasts.get(skill_id))
        outcome = outcome if shorten else self._with_findings(eligible, outcome, skill_id)
        if eligible.built:
            return outcome
        try:
            if plan := local_plan(
                repository, skill_id, eligible.folder, eligible.copies, run.state, remote, shorten
            ):
                self.turn.queue.reserve(plan.branch)
                outcome = replace(outcome, plan=plan)
                leave_branch(repository, plan)
        except (SkillError, OutsideError, UsageError) as error:
            return outcome.cut_short_by(error)
        return (
            outcome.ending_in("proposed", outcome.reason) if plan and outcome.ending == "audited" else outcome
        )

    def _with_findings(self, eligible: Eligible, outcome: Outcome, skill_id: str) -> Outcome:
        state = self.turn.run.state
        if not (result := self.fixer.results.get(skill_id)):
            fixed = Ledger.of(skill_id, state).fixes.on(eligible.skill)
            doubts = (
                ()
                if fixed.audit
                else (as_finding(each, eligible.skill) for each in leads_of(state, skill_id))
            )
            return replace(outcome, fixed=replace(fixed, unfixed=(*fixed.unfixed, *filter(None, doubts))))
        fixed, is_news = result.fixed, skill_id in self.fixer.recorded
        outcome = replace(
            outcome,
            fixed=fixed,
            notes=(result.note,) if result.note else (),
            unchanged=not is_news and (outcome.unchanged or outcome.ending == "audited"),
        )
        if result.error and not outcome.exit_status:
            return replace(outcome, notes=()).cut_short_by(result.error)
        if outcome.ending == "audited":
            return replace(outcome, reason=_counted(fixed), remedy=outcome.remedy * bool(fixed.unfixed))
        if not fixed.findings or outcome.exit_status:
            return outcome
        of_cases = (
            ""
            if outcome.ending == "proposed"
            else f"Its cases gave no edit ({outcome.ending.replace('_', ' ')}). "
        )
        return outcome.ending_in("proposed", f"{_counted(fixed)} {of_cases}{outcome.reason}")

    def _foretold(self, eligible: Eligible, outcome: Outcome, audit: Usage | None) -> Outcome:
        needs = self._installs[eligible.place.listed.path]
        outcome = replace(outcome, notes=(needs,) if needs else ())
        if outcome.ending == "audited":
            return outcome.ending_in("would_run", "It would be audited without a model, at no cost.")
        if not audit:
            return outcome
        plays = outcome.ending == "would_run" and outcome.forecast
        later = outcome.reason if plays else f"No round would follow. {outcome.reason}"
        outcome = replace(outcome, unchanged=False, forecast=audit.plus(plays or Usage()))
        return outcome.ending_in("would_run", f"A model would audit it: about {audit}. {later}")


def _counted(fixed: Fixed) -> str:
    found, proposed = len(fixed.findings) + len(fixed.unfixed), len(fixed.findings)
    if not found:
        return "The audit found no fault."
    faults = f"{found} fault{'s' * (found > 1)}"
    return f"The audit found {faults}, and fixed {proposed if proposed else 'none'}."
