"""Keeps each repository's latest reading, so that a repeated `log` compares nothing."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any

from skillkeeper.cache import Cache
from skillkeeper.git.diffs import blob_size
from skillkeeper.git.repository import Repository
from skillkeeper.git.trees import TreeChange, TreeEntry
from skillkeeper.history.records import History, Update

_FIELDS = [field.name for field in fields(Update)]


@dataclass(frozen=True)
class RepositoryHistory:
    """One repository at one commit, without the repositories inside it."""

    history: History
    submodules: dict[str, str]  # the pinned commit, by path
    missing_blobs: list[str]


def load(repository: Repository, tip: str) -> RepositoryHistory | None:
    with suppress(ValueError):  # there is no entry, or one of another shape
        stamp, updates, ids, names, submodules, missing = json.loads(
            Cache("history").get(_key(repository)) or b""
        )
        if stamp == _stamp(tip) and all(blob_size(repository, blob) is None for blob in missing):
            return RepositoryHistory(History(tuple(map(_update, updates)), ids, names), submodules, missing)
    return None


def save(repository: Repository, tip: str, reading: RepositoryHistory) -> None:
    history = reading.history
    updates = [[getattr(update, name) for name in _FIELDS] for update in history.updates]
    stored = _stamp(tip), updates, history.ids, history.names, reading.submodules, reading.missing_blobs
    Cache("history").put(_key(repository), json.dumps(stored).encode())


def _update(row: list[Any]) -> Update:
    values = dict(zip(_FIELDS, row, strict=True))
    files = (
        TreeChange(path, old and TreeEntry(*old), new and TreeEntry(*new))
        for path, old, new in values["files"]
    )
    values["files"] = tuple(files)
    for name in ("components", "unread", "swept"):
        values[name] = tuple(values[name])
    return Update(**values)


def _key(repository: Repository) -> str:
    return hashlib.sha256(os.fsencode(repository.root)).hexdigest()[:32]


def _stamp(tip: str) -> str:
    return f"{tip} {_rules()}"


@cache
def _rules() -> str:
    """Names the code that classifies, so that an upgrade never serves the old rules' answers."""
    package = Path(__file__).parent.parent
    sources = [*package.glob("history/*.py"), *package.glob("git/*.py"), package / "skills/layout.py"]
    return hashlib.sha256(b"".join(source.read_bytes() for source in sorted(sources))).hexdigest()[:16]
