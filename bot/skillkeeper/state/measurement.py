"""The result of comparing a candidate with its base on held-out cases."""

from typing import Literal

from skillkeeper.records import Record

GateVerdict = Literal["better", "worse", "inconclusive"]
Conclusion = Literal[
    "gain", "no_worse", "no_gain", "loss", "breaks", "too_few_cases", "unscored", "identical"
]


class Conditions(Record):
    """How the measured cases were graded and run. The numbers count cases."""

    queries: bool = False
    """They are trigger queries: the agent only says which skills it would load."""
    of_other_skills: int = 0
    """Queries that are meant for a neighbouring skill."""
    judged: int = 0
    """A model judges at least one of the case's assertions."""
    judged_only: int = 0
    command_checked: int = 0
    """An assertion runs a command on the result."""
    ran_commands: int | None = None
    """The agent ran a shell command with the candidate. None if its steps cannot be seen."""
    plan_only: int = 0
    model_written: tuple[str, ...] = ()
    lacking: tuple[str, ...] = ()
    """The packages and programs that the skill names, and the sandbox did not have."""


class Measurement(Record):
    verdict: GateVerdict
    finding: Conclusion
    reason: str
    cases: int
    rollouts: int
    """Spent on this decision; the baseline pass is not counted."""
    level: float
    """The chance of `better` that was allowed to an edit that does nothing."""
    p_value: float
    before: float | None = None
    after: float | None = None
    """Mean scores. A case's score is the share of its assertions that hold."""
    interval: tuple[float, float] | None = None
    """95% interval for `after - before`. All three describe the whole held-out set, or are None."""
    passed_before: int | None = None
    passed_after: int | None = None
    """The cases in whose first run every assertion held. None without means, and in older records."""
    fixed: tuple[str, ...] = ()
    """Cases that scored higher, which need not be full marks."""
    broken: tuple[str, ...] = ()
    unsettled: tuple[str, ...] = ()
    """Cases that passed before and failed once with the edit, when the budget allowed no second look."""
    left_out: int = 0
    """Held-out cases beyond `cases`, which the budget did not reach."""
    still_failing: tuple[str, ...] = ()
    """Cases that got full marks in no rollout of either version."""
    unmeasured: int = 0
    """Cases without a score in both arms behind those figures."""
    cut_short: bool = False
    """The budget ended it before a gain was shown."""
    conditions: Conditions | None = None

    @property
    def compared(self) -> int:
        """How many cases the means and the passes are of."""
        return self.cases - self.unmeasured

    @property
    def passes(self) -> str:
        """The result in a phrase. Empty if the measurement ended before every case was run."""
        if self.before is None or self.after is None:
            return ""
        if self.passed_before is None:
            return f"mean score {self.before:.0%} → {self.after:.0%} on {self.compared} cases"
        return f"{self.passed_before} → {self.passed_after} of {self.compared} cases passed"

    @property
    def on_the_merits(self) -> bool:
        return self.finding not in ("too_few_cases", "unscored") and not self.cut_short
