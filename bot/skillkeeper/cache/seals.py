"""Telling whether a folder in the cache is still as it was written."""

import json
import os
import stat
import time
import zlib
from contextlib import suppress
from pathlib import Path

from skillkeeper.cache.entries import CacheEntry, read_entry, write_entry
from skillkeeper.cache.use import note_growth, verified

# Written last, so a folder without it is one whose writing was cut short. Its date is that of the last use.
SEAL = "contents.seal"

_Listing = dict[str, list[int]]
"""By path: a file's kind and owner's permissions, size, time and checksum."""


def seal(folder: Path) -> None:
    earlier, listing = _listing_in(folder), {}
    for parent, folders, files in os.walk(folder):
        for path in (Path(parent, name) for name in (*folders, *files)):
            if (name := str(path.relative_to(folder))) != SEAL:
                listing[name] = _described(str(path), earlier.get(name))
    if listing != earlier:
        write_entry(folder / SEAL, CacheEntry(json.dumps(listing).encode(), time.time()))
        note_growth()


def is_intact(folder: Path) -> bool:
    """Counts as a use. Files that were added since do no harm."""
    if folder in verified and (folder / SEAL).is_file():
        return True
    if not (listing := _listing_in(folder)):
        return False
    try:
        for name, sealed in listing.items():
            mode, size, _, checksum = _described(f"{folder}/{name}", sealed)
            if [mode, size, checksum] != [sealed[0], sealed[1], sealed[3]]:
                return False
    except OSError:
        return False
    with suppress(OSError):
        os.utime(folder / SEAL)
    verified.add(folder)
    return True


def _described(path: str, earlier: list[int] | None) -> list[int]:
    """As in git, a file is read only if its size or time has changed. An archive keeps whole seconds."""
    found = os.lstat(path)
    mode = stat.S_IFMT(found.st_mode) | found.st_mode & (stat.S_IRUSR | stat.S_IXUSR)
    if not stat.S_ISREG(mode):
        return [mode, 0, 0, 0]
    if earlier and earlier[:2] == [mode, found.st_size] and found.st_mtime_ns in _times(earlier[2]):
        return earlier
    checksum = 0
    with Path(path).open("rb") as file:
        while block := file.read(1 << 20):
            checksum = zlib.crc32(block, checksum)
    return [mode, found.st_size, found.st_mtime_ns, checksum]


def _times(nanoseconds: int) -> tuple[int, int]:
    return nanoseconds, nanoseconds - nanoseconds % 10**9


def _listing_in(folder: Path) -> _Listing:
    entry = read_entry(folder / SEAL)
    return dict(json.loads(entry.value)) if entry else {}
