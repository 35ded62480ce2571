"""Spend that is not yet on the state branch, written ahead of each call so that no ending loses it.

A run keeps `Spend.<run>.<n>.json` files in the git directory, and holds a lock on `<run>.lock` while it
lives. Each file is a whole record. The branch names a record by its content, so one that is committed twice
counts once.
"""

import fcntl
import secrets
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, reduce
from pathlib import Path

from skillkeeper.cache import write_atomically
from skillkeeper.git.repository import Repository
from skillkeeper.models.budget import SpendStore, Usage
from skillkeeper.state.reservations import require_reservation
from skillkeeper.state.spend import Spend, usd_this_month
from skillkeeper.state.store import State, now

ROUNDING_USD = 1e-12


class Journal(SpendStore):
    def __init__(self, repository: Repository, state: State, results: Path | None = None) -> None:
        """`results` gets a copy of each file, for a job whose git directory goes with its runner."""
        self._repository, self._state, self._results = repository, state, results
        self._run = secrets.token_hex(8)
        self._writing, self._recording = threading.Lock(), threading.Lock()
        self._alive: ExitStack | None = None
        self._settled = self._under_way = Usage()
        self._sealed: list[Spend] = []
        self._committed = 0
        self._may_spend = False
        self._others: tuple[object, float] = (None, 0.0)

    def open(self) -> None:
        self._state.probe()
        if not self._may_spend:
            require_reservation(self._state)
            self._may_spend = True

    def note(self, settled: Usage, under_way: Usage) -> None:
        with self._writing:
            self._settled, self._under_way = settled, under_way
            if settled.usd or under_way.usd or self._alive:
                self._write(len(self._sealed), self._unsealed(settled.plus(under_way)))

    def usd_of_other_runs(self) -> float:
        """The branch is read again only when a run has written. Files are read first, to miss none."""
        pending = self.of_other_runs()
        seen = (pending, _content_of(self._folder / "recorded"), now().month)
        if seen != self._others[0]:
            self._others = (seen, usd_this_month(self._state, pending, but=self._sealed))
        return self._others[1]

    def of_other_runs(self) -> frozenset[Spend]:
        """What they have written ahead. The branch may have just got some of it."""
        return frozenset(self._pending().values())

    def record(self) -> None:
        """Commits what this run has spent so far, and what runs that were killed have left."""
        with self._recording:
            with self._writing:
                if spend := self._unsealed(self._settled):
                    self._sealed.append(spend)
                waiting = dict(list(enumerate(self._sealed))[self._committed :])
                if waiting:
                    # In this order, a kill between the two counts too much, and never too little.
                    self._write(len(self._sealed), self._unsealed(self._settled.plus(self._under_way)))
                for number, spend in waiting.items():
                    self._write(number, spend)
            self._commit("Record spend", {file: waiting[n] for n in waiting for file in self._files(n)})
            self._committed += len(waiting)
            self._take_over_the_dead()

    def close(self) -> None:
        """The last record, in which calls still out count at their worst case."""
        with self._writing:
            self._settled, self._under_way = self._settled.plus(self._under_way), Usage()
        try:
            self.record()
        finally:
            if self._alive:
                self._alive.close()

    @cached_property
    def _folder(self) -> Path:
        """Worktrees share it, as they share the branch."""
        return self._repository.common_folder / "skillkeeper-spend"

    def _unsealed(self, spent: Usage) -> Spend | None:
        usage = reduce(lambda rest, each: rest.plus(each.usage, times=-1), self._sealed, spent)
        return Spend(usage=usage) if usage.usd > ROUNDING_USD else None

    def _files(self, number: int) -> list[Path]:
        return [each / f"Spend.{self._run}.{number}.json" for each in (self._folder, self._results) if each]

    def _write(self, number: int, spend: Spend | None) -> None:
        if not self._alive:
            self._folder.mkdir(exist_ok=True)
            (alive := ExitStack()).enter_context(self._lock_of(self._run))
            self._alive = alive
        for file in self._files(number):
            if spend:
                write_atomically(file, spend.model_dump_json().encode())
            else:
                file.unlink(missing_ok=True)

    def _pending(self, run: str = "*") -> dict[Path, Spend]:
        found = {}
        for file in self._folder.glob(f"Spend.{run}.*.json"):
            with suppress(ValueError):  # it has just been committed
                if _run_of(file) != self._run:
                    found[file] = Spend.model_validate_json(_content_of(file))
        return found

    def _take_over_the_dead(self) -> None:
        for run in {_run_of(file) for file in self._pending()}:
            with suppress(BlockingIOError), self._lock_of(run):
                self._commit("Record the spend of a run that was killed", self._pending(run))

    def _commit(self, message: str, files: dict[Path, Spend]) -> None:
        if files:
            self._state.add(message, *files.values())
            write_atomically(self._folder / "recorded", secrets.token_bytes(8))
        for file in files:
            file.unlink(missing_ok=True)

    @contextmanager
    def _lock_of(self, run: str) -> Iterator[None]:
        """The kernel lets go of it however its holder ends."""
        with (path := self._folder / f"{run}.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            try:
                yield
            finally:
                path.unlink(missing_ok=True)


def _run_of(file: Path) -> str:
    return file.name.split(".")[1]


def _content_of(file: Path) -> bytes:
    with suppress(FileNotFoundError):
        return file.read_bytes()
    return b""
