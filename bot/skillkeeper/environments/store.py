"""Installed packages in the cache: a folder for each lock."""

import fcntl
import json
import platform
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from skillkeeper.cache import cache_folder, write_atomically
from skillkeeper.environments.installer import Lock
from skillkeeper.records import digest

DAYS_KEPT = 14
MACHINE = (sys.platform, platform.machine())
# Written last, so a folder without it is one whose install was cut short. Its date is that of the last use.
_RECEIPT = "commands.json"


@dataclass(frozen=True)
class Installed:
    lock: Lock
    folder: Path
    commands: tuple[str, ...]


def root_folder() -> Path:
    return cache_folder().resolve() / "environments"


def downloads_folder() -> Path:
    """The installers' own caches. They are apart, as they are not worth carrying to another runner."""
    return cache_folder().resolve() / "downloads"


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Against other threads and other runs alike."""
    (folder := cache_folder() / "locks").mkdir(parents=True, exist_ok=True)
    with (folder / name).open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def find(lock: Lock) -> Installed | None:
    folder = _folder_of(lock)
    with suppress(OSError, ValueError):
        commands = json.loads((folder / _RECEIPT).read_bytes())
        (folder / _RECEIPT).touch()
        return Installed(lock, folder, tuple(commands))
    return None


def add(lock: Lock, install: Callable[[Path], list[str]]) -> Installed:
    """One at a time, so that what the downloads grow by is this install's doing."""
    with locked("install"):
        if found := find(lock):
            return found
        shutil.rmtree(folder := _folder_of(lock), ignore_errors=True)
        try:
            commands = sorted(install(folder))
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        write_atomically(folder / _RECEIPT, json.dumps(commands).encode())
        return Installed(lock, folder, tuple(commands))


def prune() -> None:
    """Removes what no run has used for `DAYS_KEPT` days."""

    def is_old(file: Path) -> bool:
        with suppress(FileNotFoundError):
            return time.time() - file.stat().st_mtime > DAYS_KEPT * 86_400
        return True

    with locked("install"):
        unused = [each for each in root_folder().glob("installed/*") if is_old(each / _RECEIPT)]
        for folder in unused:
            (folder / _RECEIPT).unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
        for file in filter(is_old, root_folder().glob("resolved/*")):
            file.unlink(missing_ok=True)
        # Installed files are hard links to downloaded ones, so the space is freed only when both are gone.
        for folder in downloads_folder().glob("*/*") if unused else ():
            if folder.name.startswith(("archive", "wheels", ".tmp", "_cacache")):
                shutil.rmtree(folder, ignore_errors=True)


def _folder_of(lock: Lock) -> Path:
    return root_folder() / "installed" / digest(lock, MACHINE)
