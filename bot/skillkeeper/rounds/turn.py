"""A skill's turn: the cases that it lacks, then the rounds that it is due."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillkeeper.cases.stock import Stock
from skillkeeper.errors import BudgetError, OutsideError, SkillError
from skillkeeper.publish.plan import branch_of
from skillkeeper.rounds.drafting import Order
from skillkeeper.rounds.eligibility import Eligible
from skillkeeper.rounds.forecast import Forecast
from skillkeeper.rounds.obstacles import too_few_cases, worn_cases
from skillkeeper.rounds.outcome import Outcome
from skillkeeper.rounds.places import Place
from skillkeeper.rounds.queue import Queue
from skillkeeper.rounds.run import Run
from skillkeeper.rounds.series import Schedule, Series
from skillkeeper.rounds.subject import subject_of
from skillkeeper.skills.evals.loading import omissions
from skillkeeper.state.ledger import Ledger, chain_of


@dataclass(frozen=True)
class Turn:
    run: Run
    schedule: Schedule
    places: Sequence[Place]
    queue: Queue

    def take(self, eligible: Eligible) -> Outcome:
        """Whatever goes wrong with one skill becomes its outcome."""
        run, place, folder, skill = self.run, eligible.place, eligible.folder, eligible.skill
        outcome, skill_id = Outcome(place.listed.name, place.listed.path), run.skill_id(place)
        if not self.schedule.shorten:
            skill = Ledger.of(skill_id, run.state).fixes.on(skill).skill
        try:
            if left_out := omissions(folder):
                run.say(left_out)
            series = self._series(place, Stock.of(skill_id, folder, skill, run.state), eligible.copies)
            series, ended = self._stocked_and_played(place, series, outcome, harder=False)
            if ended.ending == "all_pass":
                series, ended = self._stocked_and_played(place, series, ended, harder=True)
        except (SkillError, OutsideError, BudgetError) as error:
            return outcome.cut_short_by(error)
        return replace(ended, rounds=tuple(series.played))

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


def _in_words(forecast: Forecast) -> str:
    drafted = sum(forecast.lacking.values())
    drafting = f"draft {drafted} cases, then " if drafted else ""
    return (
        f"It would {drafting}play a round on {len(forecast.cases) + drafted} cases: about {forecast.total}."
    )
