"""Which folders of the cache a run is using, so that no other run removes them."""

import fcntl
import os
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from skillkeeper.cache.folder import cache_folder, writable
from skillkeeper.progress import waiting

# Each name stands for one byte of a lock file, so hundreds of holds take one descriptor. The system releases
# them when a run dies. Closing any descriptor of that file would drop all of this process's holds.
_lock_files: dict[Path, int] = {}
_held: set[str] = set()
verified: set[Path] = set()
"""Folders that this command has found intact."""
_guard = threading.RLock()
_grown = threading.Event()


def hold(path: Path) -> None:
    """Until the command ends. Look at what is there only afterwards."""
    with _guard:
        if path.name not in _held:
            with suppress(OSError):
                _lock(path, fcntl.LOCK_SH)
            _held.add(path.name)


@contextmanager
def if_unused(path: Path) -> Iterator[bool]:
    """Whether no run holds it. If none does, none can until the block ends."""
    with _guard:
        is_ours = False
        with suppress(OSError):
            if path.name not in _held:
                _lock(path, fcntl.LOCK_EX | fcntl.LOCK_NB)
                is_ours = True
        try:
            yield is_ours
        finally:
            if is_ours:
                _lock(path, fcntl.LOCK_UN)


@contextmanager
def locked(name: str, holder: str) -> Iterator[None]:
    """Against other threads and other runs alike. `holder` is what we may wait for: "another install"."""
    with os.fdopen(_open(name), "wb") as file:
        with waiting(f"waiting for {holder} to finish"):
            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def note_growth() -> None:
    _grown.set()


def release() -> bool:
    """Ends every hold, and returns whether the cache has grown since the last call."""
    with _guard:
        while _lock_files:
            os.close(_lock_files.popitem()[1])
        _held.clear()
        verified.clear()
        has_grown = _grown.is_set()
        _grown.clear()
        return has_grown


def _lock(path: Path, operation: int) -> None:
    if (folder := cache_folder()) not in _lock_files:
        _lock_files[folder] = _open("in-use")
    fcntl.lockf(_lock_files[folder], operation, 1, zlib.crc32(os.fsencode(path.name)))


def _open(name: str) -> int:
    folder, flags = cache_folder() / "locks", os.O_RDWR | os.O_CREAT
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        return os.open(folder / name, flags, 0o666)
    return os.open(writable("locks") / f"{name}.spare", flags, 0o666)
