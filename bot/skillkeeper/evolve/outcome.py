"""How a skill's turn ended. Every ending has a name, a reason and a remedy."""

from dataclasses import dataclass, replace
from typing import Self

from skillkeeper.errors import BudgetError, OutsideError, SkillkeeperError
from skillkeeper.models.budget import Usage
from skillkeeper.publish.plan import Plan
from skillkeeper.state.fixes import Fixed
from skillkeeper.state.rounds import Round
from skillkeeper.state.visits import Visit

_ANOTHER_ROUND = "Ask for another attempt with `--rounds {next}`"
REMEDIES = {
    "proposed": "Review the branch.",
    "audited": "`skillkeeper status` lists what was found and not fixed.",
    "created": "Review that branch; it is local, and gets no pull request.",
    "not_started": "It is near the front of the queue for the next run.",
    "over_budget": "Raise the cap under [budget], or lower `cases` under [draft].",
    "would_run": "",
    "pr_limit": "Merge or close one.",
    "held": "Merge or close its pull request or, if none is open, delete the branch.",
    "excluded": "Change `include` or `exclude`, or leave out --pr.",
    "ignored": "Comment `/skillkeeper retest` on its pull request to undo that.",
    "refused_before": f"{_ANOTHER_ROUND}.",
    "not_committed": "Commit it.",
    "built": "Edit the source by hand; `skillkeeper eval --against` measures the result.",
    "copy": "Edits to that skill are made here too.",
    "worn_cases": "Add held-out cases, and move worn ones to the training side.",
    "too_few_cases": "Add them under evals/, where `split` chooses the side, or run `skillkeeper draft`.",
    "not_needed": "Try a shorter skill with `skillkeeper evolve --shorten`, or add cases that need it.",
    "all_pass": "It rests until it changes, or you add cases from tasks that it gets wrong.",
    "no_recovery": "Check that the failing cases can be passed, or give the teacher `references`.",
    "skipped": f"{_ANOTHER_ROUND}, or check the failing cases with `skillkeeper eval`.",
    "unusable_reply": "It is tried again in the next run.",
    "failed_checks": f"{_ANOTHER_ROUND}.",
    "failed_review": f"{_ANOTHER_ROUND}.",
    "no_gain": f"{_ANOTHER_ROUND}, or add held-out cases like the ones that fail.",
    "breaks": f"{_ANOTHER_ROUND}.",
}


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

    def ending_in(self, ending: str, reason: str, next_round: int = 1) -> Self:
        return replace(self, ending=ending, reason=reason, remedy=REMEDIES[ending].format(next=next_round))

    @property
    def is_proposed(self) -> bool:
        return self.ending == "proposed"

    def as_visit(self, skill_id: str) -> Visit:
        told = {name: getattr(self, name) for name in ("ending", "reason", "remedy", "worked")}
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
