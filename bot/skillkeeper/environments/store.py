"""Installed packages in the cache: a folder for each lock."""

import json
import os
import platform
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from skillkeeper.cache import cache_folder
from skillkeeper.cache.folder import SIGN, remove, writable
from skillkeeper.cache.limit import KEY, discard
from skillkeeper.cache.seals import SEAL, is_intact, seal
from skillkeeper.cache.use import hold, locked
from skillkeeper.environments.installer import Lockfile
from skillkeeper.records import digest

DAYS_KEPT = 14
MACHINE = (sys.platform, platform.machine())
RESOLVED = "environments/resolved"
_COMMANDS = "commands.json"


@dataclass(frozen=True)
class Installed:
    lock: Lockfile
    folder: Path
    commands: tuple[str, ...]


def root_folder() -> Path:
    return writable("environments")


def downloads_folder() -> Path:
    """The installers' own caches. They are apart, as they are not worth carrying to another runner."""
    folder = writable("downloads")
    for installer in ("uv", "npm"):
        _lend(folder / installer)
    return folder


def interpreters_folder() -> Path:
    return _lend(root_folder() / "interpreters")


def find(lock: Lockfile) -> Installed | None:
    """What a read-only cache holds is used too."""
    for root in dict.fromkeys((cache_folder().resolve() / "environments", root_folder())):
        hold(folder := _folder_of(lock, root))
        if is_intact(folder):
            if Path(lock.runtime).is_relative_to(root / "interpreters"):
                _lend(root / "interpreters")
            return Installed(lock, folder, tuple(json.loads((folder / _COMMANDS).read_bytes())))
    return None


def add(lock: Lockfile, install: Callable[[Path], list[str]]) -> Installed:
    """One at a time, so that what the downloads grow by is this install's doing."""
    with locked("install", "another install"):
        if found := find(lock):
            return found
        if os.path.lexists(folder := _folder_of(lock, root_folder())):
            remove(folder)
            _drop_downloads()
        try:
            commands = sorted(install(folder))
            (folder / _COMMANDS).write_text(json.dumps(commands), encoding="utf-8")
            seal(folder)
        except BaseException:
            remove(folder)
            raise
        return Installed(lock, folder, tuple(commands))


def prune() -> None:
    """Removes what no run has used for `DAYS_KEPT` days."""

    def is_old(file: Path) -> bool:
        with suppress(OSError):
            return time.time() - file.stat().st_mtime > DAYS_KEPT * 86_400
        return True

    def ours(part: str) -> list[Path]:
        return [each for each in root_folder().glob(f"{part}/*") if re.fullmatch(KEY, each.name)]

    with locked("install", "another install"):
        if [each for each in ours("installed") if is_old(each / SEAL) and discard(each)]:
            _drop_downloads()
        for file in filter(is_old, ours("resolved")):
            remove(file)


def _drop_downloads() -> None:
    """Installed files are hard links to downloaded ones, so they share both their space and any damage."""
    for installer in ("uv", "npm"):
        for folder in (downloads_folder() / installer).glob("*"):
            if folder.name.startswith(("archive", "wheels", ".tmp", "_cacache")):
                remove(folder)


def _lend(folder: Path) -> Path:
    """Makes a folder for an installer to fill, and notes that it is in use."""
    hold(folder)
    with suppress(OSError):
        if not folder.is_dir():
            folder.mkdir()
            (folder / SIGN).touch()
        os.utime(folder)
    return folder


def _folder_of(lock: Lockfile, root: Path) -> Path:
    return root / "installed" / digest(lock, MACHINE)
