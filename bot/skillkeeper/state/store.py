"""The state branch: JSON records, one a file, only ever added, so that any two copies merge."""

import json
import sys
import tempfile
import threading
from abc import abstractmethod
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, TypeVar, cast

from pydantic import AwareDatetime, Field

from skillkeeper.cache import write_atomically
from skillkeeper.errors import SkillError, SkillkeeperError, UsageError
from skillkeeper.git.remote import Remote
from skillkeeper.git.repository import Repository
from skillkeeper.records import Record, digest
from skillkeeper.state.branch import STATE_BRANCH as STATE_BRANCH
from skillkeeper.state.branch import StateBranch
from skillkeeper.state.damage import RecordMender, is_marked
from skillkeeper.state.guard import guarded
from skillkeeper.state.pushing import Pusher

FORMAT = 1

SkillId = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9-]{0,80}$")]
Hex = Annotated[str, Field(pattern=r"^[0-9a-f]{1,64}$")]


def now() -> datetime:
    return datetime.now(UTC)


class _Versioned(Record):
    format: int = FORMAT


class Stored(_Versioned):
    at: AwareDatetime = Field(default_factory=now)

    @property
    @abstractmethod
    def folder(self) -> str: ...


StoredT = TypeVar("StoredT", bound=Stored)


class State:
    """Any thread may call it."""

    def __init__(self, repository: Repository, remote_name: str, results: Path | None = None) -> None:
        """`results` gets a copy of each new record, for a job that cannot push to hand over."""
        self._results = results
        self._branch = StateBranch(repository, remote_name)
        self._parsed: dict[tuple[str, type[Stored]], Stored | None] = {}
        self._mender, self._has_told_of_damage = RecordMender(self._branch), False
        self._remote_check: Callable[[], None] | None = None
        self._checked: dict[object, SkillkeeperError | None] = {}
        self._is_probed = False
        self._on_the_network = threading.RLock()
        self.pushes_to: Remote | None = None
        """Where the records go even if the run ends badly."""

    def bound_for(self, remote: Remote, pushes: bool) -> None:
        """Says where the records will go, in this run or a later job, so that `probe` checks that too."""
        pusher, self.pushes_to = Pusher(self._branch, remote), remote if pushes else None
        self._remote_check = pusher.check if pushes else pusher.look

    def probe(self, remote: Remote | None = None) -> None:
        """Raises if records could not be kept. It may push, so call it only when about to spend."""
        with self._on_the_network:
            if remote:
                self.bound_for(remote, pushes=True)
            for check in filter(None, (self._require_writable, self._remote_check)):
                if check not in self._checked:
                    self._checked[check] = _failure_of(check)
                if error := self._checked[check]:
                    raise error
            self._is_probed = True

    def read(self, folder: str, kind: type[StoredT]) -> list[StoredT]:
        """Oldest first, in an order that every copy agrees on. A fresh clone has only the remote's copy."""
        files = sorted(each for each in self._branch.files(folder).items() if each[0].endswith(".json"))
        records = (self._record(path, blob, kind) for path, blob in files)
        return sorted(filter(None, records), key=lambda record: record.at)

    def folders(self, folder: str) -> list[str]:
        return sorted(self._branch.names(folder))

    def add(self, message: str, *records: Stored) -> None:
        """A record is named by its content, so two writers never claim one name."""
        checked = [(record, _serialised(record)) for record in map(guarded, records)]
        valid = {f"{each.folder}/{digest(each)[:16]}.json": (each, text) for each, text in checked if text}
        files = {}
        for path in self._branch.lacking(valid):
            record, files[path] = valid[path]
            if self._results:
                name = f"{type(record).__name__}.{path.rpartition('/')[2]}"
                write_atomically(self._results / name, files[path])
        if files:
            self._write(files, message)
        if invalid := [type(record).__name__ for record, text in checked if not text]:
            raise SkillError(
                f"A record ({invalid[0]}) would not read back as it was written, so it was not stored.",
                "This is a fault in Skillkeeper: please report it.",
            )

    def push(self, remote: Remote) -> None:
        with self._on_the_network:
            Pusher(self._branch, remote).push()

    def _write(self, files: Mapping[str, bytes], message: str) -> None:
        try:
            self._branch.write(files, message)
        except SkillkeeperError:
            if not self._is_probed:
                raise
            # These were paid for. The next run names the obstacle before it spends.
            self._branch.write_aside(files, message)

    def _require_writable(self) -> None:
        self._branch.require_writable()
        if self._results:
            try:
                self._results.mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=self._results).close()
            except OSError as error:
                raise UsageError(
                    f"{self._results} cannot be written: {error.strerror}.", "Give --results another folder."
                ) from error

    def _record(self, path: str, blob: str, kind: type[StoredT]) -> StoredT | None:
        """Records are frozen, so each is parsed once and shared."""
        if (blob, kind) not in self._parsed:
            with self._branch.opened():
                self._parsed[blob, kind] = self._parse(path, self._branch.content(blob), kind)
        return cast("StoredT | None", self._parsed[blob, kind])

    def _parse(self, path: str, content: bytes, kind: type[StoredT]) -> StoredT | None:
        text = content.decode("utf-8-sig", errors="replace")
        with suppress(ValueError):
            if _Versioned.model_validate_json(text).format > FORMAT:
                raise UsageError(f"{STATE_BRANCH} was written by a later Skillkeeper.", "Upgrade this one.")
            if not is_marked(path, text):
                return kind.model_validate_json(text)
        if not (record := self._mender.mended(path, text, kind)) and not self._has_told_of_damage:
            self._has_told_of_damage = True
            print(
                f"note: {path!a} on {STATE_BRANCH} is damaged. Such records are skipped, and their work "
                "may be done again.",
                file=sys.stderr,
            )
        return record


def _failure_of(check: Callable[[], None]) -> SkillkeeperError | None:
    try:
        check()
    except SkillkeeperError as error:
        return error
    return None


def _serialised(record: Stored) -> bytes | None:
    """None unless it reads back equal: a record that is stored cannot be taken back."""
    with suppress(ValueError):
        text = record.model_dump_json(indent=1, warnings=False)
        if json.loads(type(record).model_validate_json(text).model_dump_json()) == json.loads(text):
            return f"{text}\n".encode()
    return None
