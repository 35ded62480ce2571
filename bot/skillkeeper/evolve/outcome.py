"""How a skill's turn ended. Every ending has a name, a reason and a remedy."""

from dataclasses import dataclass, replace
from typing import Self

from skillkeeper.errors import BudgetError, OutsideError, SkillkeeperError
from skillkeeper.models.budget import Usage
from skillkeeper.publish.plan import Plan
from skillkeeper.state.endings import ENDINGS
from skillkeeper.state.fixes import Fixed
from skillkeeper.state.rounds import Round
from skillkeeper.state.visits import Visit


@dataclass(frozen=True)
class Outcome:
    name: str
    path: str
    ending: str = ""
    reason: str = ""
    remedy: str = ""
    rounds: tuple[Round, ...] = ()
    unchanged: bool = False
    """The result is an earlier run's, on the same inputs."""
    worked: bool = False
    """Its cases were drafted or run."""
    plan: Plan | None = None
    fixed: Fixed | None = None
    """What the audit found."""
    notes: tuple[str, ...] = ()
    forecast: Usage | None = None
    exit_status: int = 0
    unfinished: Usage | None = None
    """What was spent on a round that was stopped before it could be recorded."""

    def ending_in(self, ending: str, reason: str, next_round: int = 1) -> Self:
        remedy = ENDINGS[ending].remedy.format(next=next_round)
        return replace(self, ending=ending, reason=reason, remedy=remedy)

    @property
    def is_proposed(self) -> bool:
        return self.ending == "proposed"

    def as_visit(self, skill_id: str) -> Visit:
        told = {name: getattr(self, name) for name in ("ending", "reason", "remedy", "worked", "unfinished")}
        return Visit.model_validate({"skill_id": skill_id, **told})

    def cut_short_by(self, error: SkillkeeperError) -> Self:
        ending = (
            "budget"
            if isinstance(error, BudgetError)
            else "outage"
            if isinstance(error, OutsideError)
            else "error"
        )
        return replace(
            self, ending=ending, reason=error.cause, remedy=error.remedy, exit_status=error.exit_status
        )


@dataclass
class Ended(Exception):
    """A skill's turn stops here, for a reason that is no error and that uses up no round."""

    ending: str
    reason: str
    forecast: Usage | None = None

    def applied_to(self, outcome: Outcome) -> Outcome:
        return replace(outcome, forecast=self.forecast).ending_in(self.ending, self.reason)
