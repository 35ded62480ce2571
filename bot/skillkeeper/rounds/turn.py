"""A skill's turn: the cases that it lacks, the rounds that it is due, then its branch."""

from collections.abc import Sequence, Set
from dataclasses import dataclass, replace

from skillkeeper.cases.stock import Stock
from skillkeeper.errors import BudgetError, OutsideError, SkillError, UsageError
from skillkeeper.publish.plan import branch_of, leave_branch, local_plan
from skillkeeper.rounds.drafting import Order
from skillkeeper.rounds.forecast import Forecast
from skillkeeper.rounds.obstacles import built_from_elsewhere, too_few_cases, worn_cases
from skillkeeper.rounds.outcome import Outcome
from skillkeeper.rounds.places import Place, namesakes
from skillkeeper.rounds.publishing import Connection
from skillkeeper.rounds.queue import Queue
from skillkeeper.rounds.run import Run
from skillkeeper.rounds.series import Schedule, Series
from skillkeeper.rounds.subject import subject_of
from skillkeeper.skills.discovery import SkillFolder, included
from skillkeeper.skills.evals.loading import omissions
from skillkeeper.state.ledger import Ledger, chain_of


@dataclass(frozen=True)
class Turn:
    run: Run
    schedule: Schedule
    places: Sequence[Place]
    ours: Set[str]
    """The folders that may be edited."""
    chosen: Set[str]
    queue: Queue
    connection: Connection | None

    def take(self, place: Place) -> Outcome:
        """Whatever goes wrong with one skill becomes its outcome."""
        outcome = Outcome(place.listed.name, place.listed.path)
        if Ledger.of(self.run.skill_id(place), self.run.state).is_ignored:
            return outcome.ending_in("ignored", "A maintainer asked for that.")
        if self.connection and not included([place.listed], self.run.config):
            return outcome.ending_in("excluded", "The config leaves it out, so it can have no pull request.")
        if place.committed is None:
            return outcome.ending_in("not_committed", "It is not in HEAD.")
        try:
            return self._evolve(place, place.committed, outcome)
        except (SkillError, OutsideError, BudgetError) as error:
            return outcome.cut_short_by(error)

    def _evolve(self, place: Place, folder: SkillFolder, outcome: Outcome) -> Outcome:
        run, skill = self.run, folder.load()
        identical, differing = namesakes(skill, place, [p for p in self.places if p.listed.path in self.ours])
        if obstacle := built_from_elsewhere(skill, place.listed, differing, run.history):
            return outcome.ending_in(*obstacle)
        identical.sort(key=lambda each: not Ledger.of(run.skill_id(each), run.state).rounds)
        if identical[0].listed.path != place.listed.path and identical[0].listed.path in self.chosen:
            return outcome.ending_in("copy", f"It is a copy of {identical[0].listed.path}.")
        copies = [each.committed.path for each in identical if each.committed and each is not place]
        if place.has_uncommitted_changes:
            run.say(f"{skill.name} has uncommitted changes, which are left out: evolve works from HEAD")
        if left_out := omissions(folder):
            run.say(left_out)
        try:
            if self.connection:
                self.connection.site_of(place.repository).require_head_on_base()
        except UsageError as error:
            return outcome.cut_short_by(error)
        series = self._series(place, Stock.of(run.skill_id(place), folder, skill, run.state), copies)
        series, ended = self._stocked_and_played(place, series, outcome, harder=False)
        if ended.ending == "all_pass":
            series, ended = self._stocked_and_played(place, series, ended, harder=True)
        return self._proposed(place, series, ended)

    def _series(self, place: Place, stock: Stock, copies: Sequence[str]) -> Series:
        siblings = [each.listed for each in self.places]
        subject = subject_of(self.run, place, stock, copies, siblings, self.schedule.shorten)
        return Series(self.run, subject, self.schedule)

    def _stocked_and_played(
        self, place: Place, series: Series, outcome: Outcome, harder: bool
    ) -> tuple[Series, Outcome]:
        subject = series.subject
        order = Order(self.run, subject.setup.skill_id, subject.stock, harder)
        # Where drafting could never be afforded, a skill gets by on the cases that it has.
        if order.is_due and (self.run.untouched_budget.covers(order.forecast.total) or not subject.training):
            if stop := self._stop_before_spending(series, order.forecast, outcome):
                return series, stop
            series = self._series(place, order.fill(), subject.copies)
        elif harder:
            return series, outcome
        if obstacle := too_few_cases(series.subject, self.schedule.shorten):
            return series, outcome.ending_in(*obstacle)
        played = self._played(series, outcome)
        return series, replace(played, unchanged=played.unchanged and series.subject is subject)

    def _stop_before_spending(self, series: Series, forecast: Forecast, outcome: Outcome) -> Outcome | None:
        branch = branch_of(series.subject.setup.skill_id, self.schedule.shorten)
        if obstacle := self.queue.obstacle_to(branch) or worn_cases(series.subject, series.ledger):
            return replace(outcome, unchanged=False).ending_in(*obstacle)
        if not forecast.lacking and not self.schedule.dry_run:
            return None  # the training rollouts will tell its cost better
        outcome = replace(outcome, unchanged=False, forecast=forecast.total)
        obstacle = self.queue.unaffordable(forecast.total, self.run)
        if obstacle and (forecast.lacking or not self.queue.has_money_left(self.run)):
            return outcome.ending_in(*obstacle)
        doubt = " That is over the budget: it would stop after the training cases, unless they prove cheaper."
        told = _in_words(forecast) + doubt * bool(obstacle)
        return outcome.ending_in("would_run", told) if self.schedule.dry_run else None

    def _played(self, series: Series, outcome: Outcome) -> Outcome:
        earlier, subject = series.played, series.subject
        forecast = Forecast(self.run.config, subject.skill, subject.cases, {})
        try:
            while series.is_due:
                if stop := self._stop_before_spending(series, forecast, outcome):
                    return stop
                series.play_next()
        except (BudgetError, OutsideError) as error:
            return outcome.cut_short_by(error)
        played = series.played
        last = (chain_of(played) or played)[-1]
        ending = "proposed" if last.ending == "accepted" else last.ending
        return replace(outcome, unchanged=played == earlier).ending_in(ending, last.reason, len(played) + 1)

    def _proposed(self, place: Place, series: Series, outcome: Outcome) -> Outcome:
        """Fixes, and rounds that were accepted, stand however the turn ended."""
        run, repository, subject = self.run, place.repository, series.subject
        outcome = replace(outcome, rounds=tuple(series.played))
        plan = (
            None
            if self.schedule.dry_run
            else local_plan(
                repository,
                subject.setup.skill_id,
                subject.stock.folder,
                subject.copies,
                run.state,
                run.config.forge.remote,
                self.schedule.shorten,
            )
        )
        if not plan:
            return outcome
        outcome = replace(outcome, plan=plan)
        try:
            leave_branch(repository, plan)
        except (SkillError, OutsideError, UsageError) as error:
            return outcome.cut_short_by(error)
        return outcome


def _in_words(forecast: Forecast) -> str:
    drafted = sum(forecast.lacking.values())
    drafting = f"draft {drafted} cases, then " if drafted else ""
    return (
        f"It would {drafting}play a round on {len(forecast.cases) + drafted} cases: about {forecast.total}."
    )
