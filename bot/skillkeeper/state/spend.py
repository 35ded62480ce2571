"""What runs have cost, for the monthly cap."""

from collections.abc import Iterable

from pydantic import field_validator

from skillkeeper.models.budget import Usage
from skillkeeper.state.reservations import own_run, usd_reserved
from skillkeeper.state.store import State, Stored, now


class Spend(Stored):
    usage: Usage

    @field_validator("usage")
    @classmethod
    def _is_no_refund(cls, usage: Usage) -> Usage:
        if usage.usd < 0:
            raise ValueError("spend cannot be negative")
        return usage

    @property
    def folder(self) -> str:
        return f"spend/{self.at:%Y-%m}"


def usd_this_month(state: State, unrecorded: Iterable[Spend] = (), but: Iterable[Spend] = ()) -> float:
    """With what is set aside for other runs, which they may have spent."""
    month = f"{now():%Y-%m}"
    folder, reserved = f"spend/{month}", usd_reserved(state, month, but=own_run())
    records = {*state.read(folder, Spend), *unrecorded}.difference(but)
    return reserved + sum(spend.usage.usd for spend in records if spend.folder == folder)
