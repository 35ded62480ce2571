"""How many runs, dollars and months it takes to give every skill its turn."""

import math
from collections.abc import Sequence

from skillkeeper.config import BudgetConfig
from skillkeeper.models.budget import Budget, Usage, total_of
from skillkeeper.progress import counted
from skillkeeper.records import Record


class Workload(Record):
    runs: int
    total: Usage
    audits_usd: float
    months: int | None
    """Calendar months under the monthly cap, this one included. None if that cap is zero."""
    monthly_usd: float
    usd_left_this_month: float
    too_large: int
    """How many audits and searches would each pass a whole run's cap. Each counts as one run."""
    largest_usd: float

    def in_words(self, subject: str) -> str:
        audits = f", of which ${self.audits_usd:,.2f} is for audits" * (0 < self.audits_usd < self.total.usd)
        needs = f"{subject} needs about {counted(self.runs, 'run')} and {cost_in_words(self.total)}{audits}."
        return " ".join(filter(None, [needs, self._months_in_words(), self._excess_in_words()]))

    def _months_in_words(self) -> str:
        cap = f"monthly cap of ${self.monthly_usd:,g}"
        if self.usd_left_this_month < self.monthly_usd:
            cap += f" (${self.usd_left_this_month:,.2f} is left this month)"
        if not self.total.usd:
            return ""
        if self.months is None:
            return f"The {cap} allows none of it."
        if self.months == 1:
            return f"That is within the {cap}."
        return f"The {cap} spreads that over {self.months:,} months."

    def _excess_in_words(self) -> str:
        largest = f" (up to ${self.largest_usd:,.2f})" * bool(self.largest_usd)
        excess = f"A whole run's budget would not cover {counted(self.too_large, 'step')} of it{largest}."
        remedy = " Such a step is counted as one run, but cannot start until you raise the budget."
        return (excess + remedy) * bool(self.too_large)


def workload_of(
    caps: BudgetConfig,
    audits: Sequence[Sequence[Usage]],
    searches: Sequence[Usage],
    usd_spent_this_month: float = 0,
    shards: int = 1,
) -> Workload:
    """`audits` has, for each skill, the cost of each run that its audit is spread over."""
    all_audits = [cost for each in audits for cost in each]
    costs, limits = [*all_audits, *searches], Budget(caps, shards=shards).room_beyond()

    def part_of_a_run(cost: Usage) -> float:
        used = ((getattr(cost, cap.measure), limit) for cap, limit in limits)
        return max((amount / limit if limit else math.inf for amount, limit in used if amount), default=0)

    parts, total = list(map(part_of_a_run, costs)), total_of(costs)
    left = max(0, caps.monthly_usd - usd_spent_this_month)
    return Workload(
        runs=max([_runs_for(parts), *map(len, audits)]),
        total=total,
        audits_usd=total_of(all_audits).usd,
        months=1 + math.ceil(max(0, total.usd - left) / caps.monthly_usd) if caps.monthly_usd else None,
        monthly_usd=caps.monthly_usd,
        usd_left_this_month=left,
        too_large=sum(part > 1 for part in parts),
        largest_usd=max((cost.usd for cost in costs), default=0),
    )


def cost_in_words(usage: Usage) -> str:
    """Tokens and calls are named only where dollars do not tell the cost."""
    if usage.unpriced_tokens or usage.cli_calls:
        return str(usage)
    return f"${usage.usd:,.2f}" if usage.usd >= 0.1 or not usage.usd else f"${usage.usd:.4f}"


def _runs_for(parts: Sequence[float]) -> int:
    """Work starts only if what is left of a run covers it, so it goes to the first run with room."""
    rooms: list[float] = []
    for part in sorted(parts, reverse=True):
        if (run := next((run for run, room in enumerate(rooms) if part <= room), None)) is None:
            rooms.append(1 - part)
        else:
            rooms[run] -= part
    return len(rooms)
