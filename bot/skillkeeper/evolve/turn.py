"""One skill's turn in a run: the cases that it lacks, the rounds that it is due, and how it ended."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from skillkeeper.cases.drafting import Drafting
from skillkeeper.errors import BudgetError, OutsideError, SkillError
from skillkeeper.evolve.candidate import RoundCandidate
from skillkeeper.evolve.confirmation import record_of
from skillkeeper.evolve.due import Due, next_round
from skillkeeper.evolve.eligibility import Eligible
from skillkeeper.evolve.forecast import Forecast
from skillkeeper.evolve.inputs import Inputs, inputs_of
from skillkeeper.evolve.options import Options
from skillkeeper.evolve.outcome import Ended, Outcome
from skillkeeper.evolve.round_cases import cases_of
from skillkeeper.gate.decision import Decision
from skillkeeper.gate.measure import LEVEL
from skillkeeper.models.budget import Usage
from skillkeeper.progress import doing
from skillkeeper.project.project import Project
from skillkeeper.rollouts.reporting import Made
from skillkeeper.skills.evals.loading import omissions
from skillkeeper.state.endings import label_of
from skillkeeper.state.ledger import chain_of
from skillkeeper.state.rounds import Round
from skillkeeper.state.size import fitted
from skillkeeper.workshop import Workshop


@dataclass
class Turn:
    project: Project
    workshop: Workshop
    """The skill's own, with its share of the budget."""
    options: Options
    skill: Eligible
    shortening: bool
    admit: Callable[[Forecast], None]
    """Waits until the skill may spend that much, or raises `Ended`."""
    level_left: float
    """All of a run's tests of one skill share this limit on false acceptance."""
    outcome: Outcome = field(init=False)
    forecast: Forecast | None = None
    """Of the work that it last asked to start."""
    _unrecorded: Due | None = None

    def __post_init__(self) -> None:
        self.outcome = Outcome(self.skill.place.listed.name, self.skill.place.listed.path, unchanged=True)

    @contextmanager
    def ending_on_errors(self) -> Iterator[None]:
        """Whatever goes wrong with one skill becomes its outcome, and the others go on."""
        try:
            yield
        except Ended as ended:
            self.outcome = ended.applied_to(replace(self.outcome, unchanged=False))
        except (SkillError, OutsideError, BudgetError) as error:
            self.outcome = replace(self.outcome, unchanged=False).cut_short_by(error)
        if due := self._unrecorded:
            self._unrecorded, spent = None, self.workshop.budget.since(due.spent_before)
            self.outcome = replace(self.outcome, unfinished=spent.plus(self.outcome.unfinished or Usage()))

    def rounds_due(self, follow_leads: Callable[[str], bool]) -> Iterator[Due]:
        """The caller plays and records each before it asks for the next."""
        self._require_rounds()
        with self.ending_on_errors():
            yield from self._rounds()
            if self.outcome.ending == "all_pass":
                yield from self._rounds(harder=True)
        # Drafting and runs leave leads for the audit. If one brings a fix, the edit is measured on top of it.
        has_a_new_fix = not self.shortening and follow_leads(self.skill.id)
        if has_a_new_fix and (self.level_left or self.outcome.is_proposed):
            self.outcome = replace(self.outcome, exit_status=0)
            yield from self._rounds(after_a_fix=True)

    def _require_rounds(self) -> None:
        if self.skill.how_built:
            raise Ended("built", self.skill.how_built)
        if not self.options.plays_rounds(self.project.ledger(self.skill.place)):
            raise Ended("audited", "")
        if left_out := omissions(self.skill.folder):
            self.workshop.say(left_out)

    def record(self, due: Due, found: RoundCandidate, decision: Decision, runs: Made) -> None:
        record = record_of(due, found, decision, self.workshop.budget.since(due.spent_before))
        message = f"Record round {record.number} of {self.skill.id}"
        self.project.state.add(message, fitted(record), cases_of(record, runs))
        self._unrecorded = None
        self.workshop.say(f"{label_of(record.ending)}. {record.reason}")
        left = self.level_left - (record.measurement.level if record.measurement else 0)
        self.level_left = left if left > LEVEL / 1000 else 0

    def _rounds(self, harder: bool = False, after_a_fix: bool = False) -> Iterator[Due]:
        inputs = self._with_drafts(self._inputs(), harder)
        inputs.require_enough_cases()
        while True:
            ledger = inputs.ledger(self.project.state)
            self._note(ledger.on(inputs.setup.inputs))
            due = next_round(inputs, ledger, self.options.rounds, self.level_left, self.workshop.budget.total)
            if not due:
                return
            self._start(inputs, Forecast(self.project.config, inputs.skill, inputs.cases, {}))
            self._probe(inputs)
            if why := self._why_again(due, after_a_fix):
                self.workshop.say(why)
            self._unrecorded = due
            yield due

    def _why_again(self, due: Due, after_a_fix: bool) -> str:
        if due.requests:
            return "revising its proposal, as a maintainer asked"
        if due.replaces:
            why = (
                "the audit has fixed another fault"
                if after_a_fix
                else "its inputs changed or a retest was asked for"
            )
            return f"testing its proposed edit again, because {why}"
        if due.number > 1:
            return f"looking for an edit again (attempt {due.number}; --rounds is {self.options.rounds})"
        return "running its cases on the fixed skill, because the audit has fixed another fault" * after_a_fix

    def _with_drafts(self, inputs: Inputs, harder: bool) -> Inputs:
        drafting = Drafting(self.project, self.workshop, self.skill.id, inputs.drafts, harder)
        if not drafting.is_due:
            return inputs
        forecast = Forecast(self.project.config, inputs.skill, drafting.cases, drafting.lacking)
        # Where drafting could never be afforded, a skill gets by on the cases that it has.
        if inputs.measurable and not self.workshop.budget.could_cover(forecast.total):
            return inputs
        self._start(inputs, forecast)
        self.workshop.say(
            "it passes every training case, so harder cases are drafted and the search starts again on those"
            if harder
            else "it has too few cases to test an edit on, so some are drafted first"
        )
        drafting.fill()
        return self._inputs()

    def _inputs(self) -> Inputs:
        return inputs_of(self.project, self.skill, self.workshop.models.embedder, self.shortening)

    def _start(self, inputs: Inputs, forecast: Forecast) -> None:
        inputs.require_fresh_cases(self.project.ledger(self.skill.place))
        self.forecast = forecast
        with doing("waiting for the skills ahead of it, which may use up the budget or the pull requests"):
            self.admit(forecast)
        self.outcome = replace(self.outcome, unchanged=False, worked=True)

    def _probe(self, inputs: Inputs) -> None:
        """Finds a missing key, model or sandbox before anything is spent."""
        reviews = self.project.config.stages.review
        self.workshop.runner.probe(inputs.cases, "teacher", "writer", "reviewer" if reviews else "writer")
        for other in self.workshop.other_students:
            other.runner.probe(inputs.cases)
        self.workshop.models.embedder.probe()

    def _note(self, played: list[Round]) -> None:
        """The outcome so far: the rounds that were accepted, or else the last one."""
        if played:
            last = (chain_of(played) or played)[-1]
            ending = "proposed" if last.ending == "accepted" else last.ending
            self.outcome = replace(self.outcome, rounds=tuple(played))
            self.outcome = self.outcome.ending_in(ending, last.reason, len(played) + 1)
            if last.measurement and last.measurement.cut_short:
                self.outcome = replace(self.outcome, remedy="Raise `rollouts` under [budget].")
