"""Money set aside for a workflow's run before it spends, so that a lost runner cannot blind the monthly cap.

The `probe` job pushes a reservation. Each `evolve` job hands a settlement over together with its spend. Until
that is on the branch, the job counts as having spent its whole part.
"""

import os
from datetime import datetime, timedelta
from typing import Annotated

from pydantic import Field

from skillkeeper.errors import BudgetError
from skillkeeper.records import Record
from skillkeeper.state.store import State, Stored, now

RUN_VARIABLE = "SKILLKEEPER_RUN"
LONGEST_JOB = timedelta(hours=6)
"""GitHub stops a job on its own runners after this long."""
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


class WorkflowRun(Record):
    """One with jobs that have not reported."""

    run: str
    started: datetime
    usd: float
    """What those jobs may spend."""


def own_run() -> str:
    """The same in all jobs of one attempt at a workflow, and empty elsewhere."""
    return os.environ.get(RUN_VARIABLE, "")


def reserved_runs(state: State) -> set[str]:
    return {each.run for each in state.read("reservations", Reservation)}


def usd_reserved(state: State, month: str, but: str = "") -> float:
    """For the jobs that have not reported, other than those of the run `but`."""
    return sum(each.usd for each in _unreported(state, f"reservations/{month}") if each.run != but)


def workflows_under_way(state: State) -> list[WorkflowRun]:
    """As far as the branch tells. An older one that has not reported was lost."""
    recent = (each for each in _unreported(state, "reservations") if now() - each.started < LONGEST_JOB)
    return [each for each in recent if each.run != own_run()]


def _unreported(state: State, folder: str) -> list[WorkflowRun]:
    reserved = {each.run: each for each in state.read(folder, Reservation)}
    parts = {(e.run, e.shard, e.shards) for e in state.read("settlements", Settlement)} if reserved else ()
    left = dict.fromkeys(reserved, 1.0)
    for run, _, shards in parts:
        left[run] = left.get(run, 0) - 1 / shards
    shares = ((each, round(left[run], 9)) for run, each in reserved.items())
    return [WorkflowRun(run=e.run, started=e.at, usd=e.usd * share) for e, share in shares if share > 0]


def require_reservation(state: State) -> None:
    """Where workflows have a `probe` job, a job for which it set nothing aside may not spend."""
    if (run := own_run()) and (runs := reserved_runs(state)) and run not in runs:
        raise BudgetError(
            "The workflow's `probe` job set no money aside for this attempt.",
            'The next run goes on from here. To start one now, choose "Re-run all jobs".',
        )
