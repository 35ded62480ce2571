"""What was spent in each month, and what is set aside."""

from collections.abc import Iterable

from skillkeeper.models.budget import Usage
from skillkeeper.state.reservations import usd_reserved
from skillkeeper.state.spend import Spend
from skillkeeper.state.store import State, now


def usage_by_month(state: State, unrecorded: Iterable[Spend] = ()) -> dict[str, Usage]:
    months: dict[str, Usage] = {}
    for spend in sorted({*state.read("spend", Spend), *unrecorded}, key=lambda spend: spend.at):
        months[f"{spend.at:%Y-%m}"] = months.get(f"{spend.at:%Y-%m}", Usage()).plus(spend.usage)
    return months


def monthly_spend(state: State, unrecorded: Iterable[Spend] = ()) -> dict[str, float]:
    return {month: usage.usd for month, usage in list(usage_by_month(state, unrecorded).items())[-3:]}


def unreported_usd(state: State) -> float:
    return usd_reserved(state, f"{now():%Y-%m}")
