"""Money set aside for a workflow's run before it spends, so that a lost runner cannot blind the monthly cap.

The `probe` job pushes a reservation. Each `evolve` job hands a settlement over together with its spend. Until
that is on the branch, the job counts as having spent its whole part.
"""

import os
from typing import Annotated

from pydantic import Field

from skillkeeper.errors import BudgetError
from skillkeeper.state.store import State, Stored

RUN_VARIABLE = "SKILLKEEPER_RUN"
RunName = Annotated[str, Field(pattern=r"^[\w.-]{1,80}$")]


class Reservation(Stored):
    run: RunName
    usd: float = Field(ge=0)

    @property
    def folder(self) -> str:
        return f"reservations/{self.at:%Y-%m}"


class Settlement(Stored):
    """All that job `shard` of `shards` spent is recorded."""

    run: RunName
    shard: int = Field(ge=1)
    shards: int = Field(ge=1)

    @property
    def folder(self) -> str:
        return f"settlements/{self.at:%Y-%m}"


def own_run() -> str:
    """The same in all jobs of one attempt at a workflow, and empty elsewhere."""
    return os.environ.get(RUN_VARIABLE, "")


def reserved_runs(state: State) -> set[str]:
    return {each.run for each in state.read("reservations", Reservation)}


def usd_reserved(state: State, month: str, but: str = "") -> float:
    """For the jobs that have not reported, other than those of the run `but`."""
    reserved = {each.run: each.usd for each in state.read(f"reservations/{month}", Reservation)}
    reserved.pop(but, None)
    parts = {(e.run, e.shard, e.shards) for e in state.read("settlements", Settlement)} if reserved else ()
    left = dict.fromkeys(reserved, 1.0)
    for run, _, shards in parts:
        left[run] = left.get(run, 0) - 1 / shards
    return sum(usd * max(round(left[run], 9), 0) for run, usd in reserved.items())


def require_reservation(state: State) -> None:
    """Where workflows have a `probe` job, a job for which it set nothing aside may not spend."""
    if (run := own_run()) and (runs := reserved_runs(state)) and run not in runs:
        raise BudgetError(
            "The workflow's `probe` job set no money aside for this attempt.",
            'The next run goes on from here. To start one now, choose "Re-run all jobs".',
        )
