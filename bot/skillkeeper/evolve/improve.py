"""Improving one skill: draft the cases that it lacks, search, confirm, and record the round."""

from dataclasses import dataclass, field, replace

from skillkeeper.audit.fixing import Fixer
from skillkeeper.cases.drafting import Drafting
from skillkeeper.cases.stock import Stock
from skillkeeper.errors import BudgetError, OutsideError, SkillError
from skillkeeper.evolve.due import next_round
from skillkeeper.evolve.eligibility import Eligible
from skillkeeper.evolve.forecast import Forecast
from skillkeeper.evolve.inputs import Inputs, inputs_of
from skillkeeper.evolve.options import Options
from skillkeeper.evolve.outcome import Ended, Outcome
from skillkeeper.evolve.round import play
from skillkeeper.evolve.schedule import Turn
from skillkeeper.experience.supply import Supply
from skillkeeper.gate.measure import LEVEL
from skillkeeper.project.project import Project
from skillkeeper.publish.plan import branch_of
from skillkeeper.skills.evals.loading import omissions
from skillkeeper.state.ledger import chain_of
from skillkeeper.state.rounds import Round
from skillkeeper.workshop import Workshop


@dataclass(frozen=True)
class Improver:
    project: Project
    workshop: Workshop
    skill: Eligible
    options: Options
    turn: Turn
    experience: Supply
    _played: list[Round] = field(default_factory=list)
    """In this run."""

    def improve(self, shortening: bool, fixer: Fixer) -> Outcome:
        """Whatever goes wrong with one skill becomes its outcome."""
        outcome, skill = Outcome(self.skill.place.listed.name, self.skill.place.listed.path), self.skill
        if skill.built:
            return outcome.ending_in("built", skill.built)
        if self.options.keyless or (self.options.only_requested and not self._is_asked_for()):
            return outcome.ending_in("audited", "")
        outcome = self._attempt(outcome, shortening)
        # Runs leave leads for the audit. If those bring a fix, the edit is measured again on top of it.
        if not shortening and fixer.follow_leads(skill.id) and (outcome.is_proposed or self._level_left):
            outcome = self._attempt(Outcome(outcome.name, outcome.path), shortening)
        return replace(
            outcome,
            worked=self.turn.has_started
            and bool(self.workshop.budget.rollouts or self.workshop.budget.total.calls),
        )

    def _attempt(self, outcome: Outcome, shortening: bool) -> Outcome:
        inputs, before = None, len(self._played)
        try:
            inputs = first = self._inputs(self._stock(shortening), shortening)
            for harder in (False, True):
                inputs = self._drafted(inputs, harder)
                last = self._rounds(inputs)
                if last.ending != "all_pass":
                    break
        except Ended as ended:
            outcome = ended.applied_to(outcome)
        except (SkillError, OutsideError, BudgetError) as error:
            outcome = outcome.cut_short_by(error)
        else:
            outcome = replace(outcome, unchanged=inputs is first and len(self._played) == before)
            ending = "proposed" if last.ending == "accepted" else last.ending
            outcome = outcome.ending_in(ending, last.reason, len(inputs.played(self.project.state)) + 1)
        return replace(outcome, rounds=tuple(inputs.played(self.project.state)) if inputs else ())

    def _rounds(self, inputs: Inputs) -> Round:
        """Plays those that are due, and returns the one that stands."""
        inputs.require_enough_cases()
        while due := next_round(
            inputs, inputs.ledger(self.project.state), self.options.rounds, self._level_left
        ):
            inputs.require_fresh_cases(due.ledger)
            self._start(inputs, Forecast(self.project.config, inputs.skill, inputs.cases, {}))
            self._played.append(record := play(self.project, self.workshop, self.experience, inputs, due))
            self.project.state.add(f"Record round {record.number} of {self.skill.id}", record)
            self.workshop.say(f"{record.ending.replace('_', ' ')}: {record.reason}")
        if not (played := inputs.played(self.project.state)):
            return self._played[-1]
        return (chain_of(played) or played)[-1]

    def _drafted(self, inputs: Inputs, harder: bool) -> Inputs:
        drafting = Drafting(self.project, self.workshop, self.skill.id, inputs.stock, harder)
        forecast = Forecast(self.project.config, inputs.skill, drafting.cases, drafting.lacking)
        # Where drafting could never be afforded, a skill gets by on the cases that it has.
        if not drafting.is_due or (
            inputs.measurable and not self.workshop.budget.could_cover(forecast.total)
        ):
            return inputs
        inputs.require_fresh_cases(inputs.ledger(self.project.state))
        self._start(inputs, forecast)
        return self._inputs(drafting.fill(), inputs.setup.shortening)

    def _start(self, inputs: Inputs, forecast: Forecast) -> None:
        self.turn.start(branch_of(self.skill.id, inputs.setup.shortening), forecast)

    def _stock(self, shortening: bool) -> Stock:
        """A round starts from the skill with the audit's fixes in it."""
        skill, state = self.skill, self.project.state
        if left_out := omissions(skill.folder):
            self.workshop.say(left_out)
        fixed = skill.skill if shortening else self.project.ledger(skill.place).fixes.on(skill.skill).skill
        return Stock.of(skill.id, skill.folder, fixed, state)

    def _inputs(self, stock: Stock, shortening: bool) -> Inputs:
        return inputs_of(self.project, self.skill, stock, self.workshop.models.embedder, shortening)

    def _is_asked_for(self) -> bool:
        return bool(self.project.ledger(self.skill.place).requests())

    @property
    def _level_left(self) -> float:
        """All of a run's tests of one skill share one limit on false acceptance."""
        left = LEVEL - sum(each.measurement.level for each in self._played if each.measurement)
        return left if left > LEVEL / 1000 else 0
