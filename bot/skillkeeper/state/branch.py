"""The state branch as files in git. Any thread may use it."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from datetime import UTC, datetime
from functools import cache, cached_property

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_random

from skillkeeper.errors import OutsideError, SkillkeeperError
from skillkeeper.git.commits import (
    blob_ids,
    commit_files,
    content_of,
    files_missing_from,
    has_path,
    move_branch,
    names_in,
)
from skillkeeper.git.refs import require_free_names, require_writable
from skillkeeper.git.remote import fill_in, parked_copy
from skillkeeper.git.repository import Repository
from skillkeeper.progress import say

STATE_BRANCH = "skillkeeper/state"
STATE_REF = f"refs/heads/{STATE_BRANCH}"
SPARE_REF = "refs/skillkeeper/unsaved"
"""Holds records while something blocks the branch."""
OUR_NAMES = (STATE_BRANCH, "skillkeeper/skill/", "skillkeeper/cases/")
RACES = 8


class StateBranch:
    def __init__(self, repository: Repository, remote_name: str) -> None:
        self._shared, self._remote_name = repository, remote_name
        self._tracking = f"refs/remotes/{remote_name}/{STATE_BRANCH}"
        self._fill_in = cache(lambda tip: fill_in(self._own, remote_name, tip))
        self._lock = threading.RLock()

    @contextmanager
    def opened(self) -> Iterator[Repository]:
        """libgit2's objects are for one thread at a time, so these are not those of the rest of the run."""
        with self._lock:
            yield self._own

    @cached_property
    def _own(self) -> Repository:
        (own := copy(self._shared)).reopen()
        return own

    def tips(self) -> list[str]:
        """Of every copy. Where two hold a file, the later is believed, so that a repair by hand counts."""
        refs = (parked_copy(self._remote_name), SPARE_REF, STATE_REF, self._tracking)
        with self.opened() as repository:
            tips = list(dict.fromkeys(filter(None, map(repository.commit_of, refs))))
            for tip in tips:
                self._fill_in(tip)
        return tips

    def files(self, folder: str) -> dict[str, str]:
        """The id of each file's content, by its path."""
        with self.opened() as repository:
            return dict(each for tip in self.tips() for each in blob_ids(repository, tip, folder))

    def content(self, blob: str) -> bytes:
        with self.opened() as repository:
            return content_of(repository, blob)

    def names(self, folder: str) -> set[str]:
        with self.opened() as repository:
            return {name for tip in self.tips() for name in names_in(repository, tip, folder)}

    def lacking(self, paths: Iterable[str]) -> list[str]:
        with self.opened() as repository:
            tips = self.tips()
            return [path for path in paths if not any(has_path(repository, tip, path) for tip in tips)]

    def added_at(self, path: str) -> str:
        with self.opened() as repository:
            dates = repository.git("log", "--format=%cI", *self.tips(), "--", f":(literal){path}")
        return dates.decode().strip().rpartition("\n")[2]

    def recent_commits(self) -> list[str]:
        """Of the skills, not of this branch."""
        with self.opened() as repository:
            return repository.git("rev-list", "--max-count=1000", "HEAD", "--").decode().split()

    def require_writable(self) -> None:
        with self.opened() as repository:
            require_free_names(repository, OUR_NAMES)
            require_writable(repository, STATE_BRANCH)

    def write(self, files: Mapping[str, bytes], message: str) -> None:
        """Another process may be writing too."""
        with self._lock:
            Retrying(
                retry=retry_if_exception_type(OutsideError),
                stop=stop_after_attempt(RACES),
                wait=wait_random(0, 0.2),
                reraise=True,
            )(self._write, files, message)

    def write_aside(self, files: Mapping[str, bytes], message: str) -> None:
        with self.opened() as repository:
            spare = repository.commit_of(SPARE_REF)
            repository.git("update-ref", SPARE_REF, self.commit([spare], files, message), spare or "")

    def commit(self, parents: Sequence[str | None], files: Mapping[str, bytes], message: str) -> str:
        with self.opened() as repository:
            return commit_files(
                repository, list(filter(None, parents)), files, f"{message}\n", datetime.now(UTC)
            )

    def follow(self, pushed: str) -> None:
        """Notes a push. Local commits whose files it holds give way to it, as it may be signed."""
        with self.opened() as repository:
            # A clone of one branch would not note the push by itself.
            repository.git("update-ref", self._tracking, pushed)
            tip = repository.commit_of(STATE_REF)
            if tip and tip != pushed and not files_missing_from(repository, pushed, [tip]):
                try:
                    move_branch(repository, STATE_BRANCH, pushed, tip)
                except SkillkeeperError:
                    return  # it is read together with the remote's copy, wherever it stays

    def _write(self, files: Mapping[str, bytes], message: str) -> None:
        repository = self._own
        tip, spare = repository.commit_of(STATE_REF), repository.commit_of(SPARE_REF)
        parent = tip or repository.commit_of(self._tracking)
        set_aside = files_missing_from(repository, parent, [spare]) if spare else {}
        try:
            move_branch(repository, STATE_BRANCH, self.commit([parent], {**set_aside, **files}, message), tip)
        except SkillkeeperError:
            if repository.commit_of(STATE_REF) == tip:
                self.require_writable()  # no race, so there is a cause to name
            raise
        if not parent:
            say(
                f"created the branch {STATE_BRANCH}, where Skillkeeper records what it has found and spent. "
                "Keep it, and do not merge it."
            )
        if spare:
            repository.git("update-ref", "-d", SPARE_REF, spare)
