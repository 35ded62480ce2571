"""Every skill's updates, from a repository and the repositories inside it."""

import heapq
import posixpath
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from skillkeeper.errors import UsageError
from skillkeeper.git.checkouts import checked_out, is_stray, untracked_in
from skillkeeper.git.repository import Repository
from skillkeeper.git.walk import require_whole_history
from skillkeeper.history import store
from skillkeeper.history.records import History, Update, UpdateKind
from skillkeeper.progress import doing
from skillkeeper.skills.layout import ROOT, is_fixture

__all__ = ["History", "Update", "UpdateKind", "read_history"]


def read_history(repository: Repository, tip: str | None = None) -> History:
    """Up to the commit `tip`, by default HEAD."""
    with ThreadPoolExecutor(1) as beside:  # git scans the working tree meanwhile
        untracked = beside.submit(untracked_in, repository)
        reading = _reading(repository, tip or repository.head())
    pinned = {path: commit for path, commit in reading.submodules.items() if not is_stray(repository, path)}
    inner = {**dict.fromkeys(untracked.result().clones), **pinned}
    parts = [reading.history] + [
        _inner_history(repository, path, inner[path])
        for path in sorted(inner)
        if not is_fixture(path, reading.history.ids)
    ]
    return History(
        tuple(heapq.merge(*(part.updates for part in parts), key=lambda update: update.time)),
        {folder: skill for part in parts for folder, skill in part.ids.items()},
        {skill: name for part in parts for skill, name in part.names.items()},
        tuple(warning for part in parts for warning in part.warnings),
    )


def _reading(repository: Repository, tip: str) -> store.RepositoryHistory:
    require_whole_history(repository)
    reading = store.load(repository, tip)
    if reading is None:
        from skillkeeper.history.reader import HistoryReader  # a repeated `log` need not import it

        with doing("reading the git history"):
            reading = HistoryReader(repository).read(tip)
        store.save(repository, tip, reading)
    return reading


def _inner_history(outer: Repository, path: str, pinned: str | None) -> History:
    """One that cannot be read is named, and does not stop the others."""
    try:
        history = read_history(_open_inner(outer, path, pinned), pinned)
    except UsageError as error:
        return History((), {}, {}, (f"Skipped {path}: {error}",))
    ids = {_under(path, folder): skill for folder, skill in history.ids.items()}
    updates = tuple(_mounted(path, update, history.ids.get(ROOT)) for update in history.updates)
    return replace(history, updates=updates, ids=ids)


def _open_inner(outer: Repository, path: str, pinned: str | None) -> Repository:
    if (inner := checked_out(outer, path)) and (pinned is None or inner.commit_of(pinned)):
        return inner
    raise UsageError(
        "the submodule is not checked out.", "Run `git submodule update --init` to read its skills."
    )


def _mounted(path: str, update: Update, root_skill: str | None) -> Update:
    return replace(
        update,
        skill=posixpath.basename(path) if update.skill_id == root_skill else update.skill,
        path=_under(path, update.path),
        moved_from=update.moved_from and _under(path, update.moved_from),
        submodule=_under(path, update.submodule or ROOT),
    )


def _under(path: str, folder: str) -> str:
    return path if folder == ROOT else f"{path}/{folder}"
