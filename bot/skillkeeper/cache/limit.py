"""Keeping the cache under its size limit."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from skillkeeper.cache.entries import EXPIRING, MARK, has_expired
from skillkeeper.cache.folder import PARTIAL, SIGN, cache_folder, remove
from skillkeeper.cache.seals import SEAL
from skillkeeper.cache.use import if_unused, release
from skillkeeper.errors import UsageError

DEFAULT_MB = 10_000
ABANDONED_AFTER_S = 86_400
KEY = "[0-9a-f]{32}"
ENTRY_NAME = f"{KEY}(?:-[a-z]+)?"
TRANSCRIPT_MARK = "Skillkeeper transcript"

_PAID_ENTRIES = (*EXPIRING, "unrecorded-audits", "cases")
_PAID = (*_PAID_ENTRIES, "transcripts")
_ENTRIES = (*_PAID_ENTRIES, "audits", "history", "clawhub", "environments/resolved")
# Nothing else is counted or removed. `imported` is left out, as it cannot be rebuilt.
_NAMES_BY_PART = {
    **dict.fromkeys(_ENTRIES, ENTRY_NAME),
    **dict.fromkeys(("sources", "environments/installed", "environments/programs"), KEY),
    "environments": "interpreters",
    "embeddings": rf"{KEY}\.sqlite",
    "reports": r"[0-9a-f]{12}\.html",
    "transcripts": r"[0-9a-f]{16}\.txt",
    "downloads": "uv|npm",
}
# How a file of ours begins, or what a folder of ours holds, where another program might choose the same name.
_OPENINGS = {
    **dict.fromkeys(_ENTRIES, MARK),
    "embeddings": b"SQLite",
    "transcripts": TRANSCRIPT_MARK.encode(),
}
_SIGNS = {"sources": SEAL, "downloads": SIGN, "environments": SIGN}


@dataclass(frozen=True)
class _Item:
    part: str
    path: Path
    size: float
    used: float
    is_waste: bool

    @property
    def rank(self) -> tuple[bool, bool, bool, float]:
        """Downloads only speed an install up. What cost money goes last: it is small, and soon expires."""
        return not self.is_waste, self.part != "downloads", self.part in _PAID, self.used


@contextmanager
def within_limit() -> Iterator[None]:
    """Around a command. One that added nothing, or is being stopped, does not look at the folder."""
    max_bytes, is_stopped = _max_bytes(), False
    try:
        yield
    except KeyboardInterrupt:
        is_stopped = True
        raise
    finally:
        if release() and not is_stopped:
            trim(max_bytes)


def trim(max_bytes: float) -> None:
    items = sorted(_items(), key=lambda item: item.rank)
    excess = sum(item.size for item in items) - max_bytes
    for item in items:
        if excess <= 0 and not item.is_waste:
            return
        if not _is_ours(item):
            excess -= item.size
            continue
        if discard(item.path):
            excess -= item.size
            if item.part == "downloads":  # the environments now hold the shared files alone
                trim(max_bytes)
                return


def discard(path: Path) -> bool:
    """Unless a run is using it."""
    with if_unused(path) as is_unused:
        if is_unused:
            if not path.is_symlink():
                remove(path / SEAL)
            remove(path)
    return not os.path.lexists(path)


def _max_bytes() -> float:
    given = os.environ.get("SKILLKEEPER_CACHE_MB", "").strip() or DEFAULT_MB
    with suppress(ValueError):
        if float(given) > 0:
            return float(given) * 1e6
    raise UsageError(
        f"SKILLKEEPER_CACHE_MB is `{given}`.",
        f"Set it to a number of megabytes above 0, such as {DEFAULT_MB}.",
    )


def _items() -> Iterator[_Item]:
    for part, names in _NAMES_BY_PART.items():
        with suppress(OSError), os.scandir(cache_folder() / part) as listed:
            for each in listed:
                if re.fullmatch(names, each.name) or each.name.startswith(PARTIAL):
                    with suppress(OSError):  # another run may have removed it
                        yield from _measured(part, each)


def _measured(part: str, each: os.DirEntry[str]) -> Iterator[_Item]:
    path, found = Path(each.path), each.stat(follow_symlinks=False)
    used = max(found.st_atime, found.st_mtime)
    if each.is_dir(follow_symlinks=False):  # listing a folder changes its access time
        used = ((path / SEAL).stat() if (path / SEAL).exists() else found).st_mtime
    if not each.name.startswith(PARTIAL):
        is_old = part in (*EXPIRING, "transcripts") and has_expired(found.st_mtime)
        yield _Item(part, path, _size(each), used, is_old)
    elif time.time() - found.st_mtime > ABANDONED_AFTER_S:
        yield _Item(part, path, _size(each), used, is_waste=True)


def _size(each: os.DirEntry[str]) -> float:
    """On disk. A file with several names is shared out among them."""
    with suppress(OSError):
        if each.is_dir(follow_symlinks=False):
            with os.scandir(each) as listed:
                return sum(map(_size, listed))
        found = each.stat(follow_symlinks=False)
        return max(found.st_blocks * 512, found.st_size) / max(found.st_nlink, 1)
    return 0


def _is_ours(item: _Item) -> bool:
    """A folder that the user named may be shared, so there a name alone is not enough."""
    if not os.environ.get("SKILLKEEPER_CACHE") or item.path.name.startswith(PARTIAL):
        return True
    with suppress(OSError):
        if opening := _OPENINGS.get(item.part):
            if not item.path.is_file():
                return False
            with item.path.open("rb") as file:
                return file.read(len(opening)) == opening
        return item.part not in _SIGNS or (item.path / _SIGNS[item.part]).exists()
    return False
