"""The runs under way on this machine, for `status`.

A run keeps `<run>.json` up to date in the git directory, and holds a lock on `<run>.lock`. The kernel lets go
of the lock however the run ends, so a file without one was left by a run that was killed.
"""

import fcntl
import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime
from pathlib import Path

from skillkeeper.cache import write_atomically
from skillkeeper.git.repository import Repository
from skillkeeper.models.budget import Budget
from skillkeeper.progress.activity import Activity, activities
from skillkeeper.progress.tasks import Task
from skillkeeper.records import Record
from skillkeeper.state.store import now

WRITE_EVERY_S = 1


class LiveRun(Record):
    command: str
    pid: int
    started: datetime
    updated: datetime
    usd: float
    spend: str
    """Against the nearest cap, in words."""
    activities: tuple[Activity, ...]


@contextmanager
def announced(repository: Repository, command: str, budget: Budget) -> Iterator[Callable[[Task], None]]:
    """Gives the function that updates the run's file. A run goes on even if that cannot be written."""
    file, started, next_at = _folder_of(repository) / f"{secrets.token_hex(8)}.json", now(), 0.0

    def update(root: Task) -> None:
        nonlocal next_at
        if time.monotonic() >= next_at:
            next_at = time.monotonic() + WRITE_EVERY_S
            run = LiveRun(
                command=command,
                pid=os.getpid(),
                started=started,
                updated=now(),
                usd=budget.total.usd,
                spend=budget.against_cap(),
                activities=tuple(activities(root)),
            )
            with suppress(OSError, ValueError):
                write_atomically(file, run.model_dump_json().encode())

    with ExitStack() as stack:
        with suppress(OSError):
            file.parent.mkdir(exist_ok=True)
            for dead in (each for each in file.parent.glob("*.json") if not _is_alive(each)):
                _remove(dead)
            fcntl.flock(stack.enter_context(file.with_suffix(".lock").open("w")), fcntl.LOCK_EX)
        stack.callback(_remove, file)
        yield update


def live_runs(repository: Repository) -> list[LiveRun]:
    runs = []
    for file in filter(_is_alive, _folder_of(repository).glob("*.json")):
        with suppress(OSError, ValueError):  # it has just ended
            runs.append(LiveRun.model_validate_json(file.read_bytes()))
    return sorted(runs, key=lambda run: run.started)


def _folder_of(repository: Repository) -> Path:
    """Worktrees share it, as they share the state branch."""
    return repository.common_folder / "skillkeeper-runs"


def _is_alive(file: Path) -> bool:
    try:
        with file.with_suffix(".lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False


def _remove(file: Path) -> None:
    for each in (file, file.with_suffix(".lock")):
        with suppress(OSError):
            each.unlink()
