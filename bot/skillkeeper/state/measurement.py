"""The result of comparing a candidate with its base on held-out cases."""

from typing import Literal

from skillkeeper.records import Record

GateVerdict = Literal["better", "worse", "inconclusive"]
Conclusion = Literal[
    "gain", "no_worse", "no_gain", "loss", "breaks", "too_few_cases", "unscored", "identical"
]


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
    interval: tuple[float, float] | None = None
    """95% interval for `after - before`. All three describe the whole held-out set, or are None."""
    fixed: tuple[str, ...] = ()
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

    @property
    def on_the_merits(self) -> bool:
        return self.finding not in ("too_few_cases", "unscored") and not self.cut_short
