"""Bytes by key. An entry that is damaged or too old is a miss, and a write that fails stops nothing."""

import hashlib
import os
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from skillkeeper.cache.folder import cache_folder, remove, write_atomically
from skillkeeper.cache.use import note_growth

# Long enough for next week's job to resume this week's, and too short for the one after.
PAID_LIFE = timedelta(days=10)
EXPIRING = ("replies", "rollouts")
CLOCK_SLACK_S = 86_400
MARK = b"skillkeeper-cache-1"

_unwritten: dict[Path, "CacheEntry"] = {}


@dataclass(frozen=True)
class CacheEntry:
    value: bytes
    made: float


class Cache:
    def __init__(self, name: str) -> None:
        self._folder = cache_folder() / name
        self._expires = name in EXPIRING

    def get(self, key: str) -> bytes | None:
        path = self._folder / key
        if not (entry := self._live(path)):
            return None
        # The access time orders evictions. The entry's age stays as it is.
        with suppress(OSError):
            os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))
        return entry.value or None

    def put(self, key: str, value: bytes, made: datetime | None = None) -> None:
        """`made` is for a value that comes from older results, and must expire with them."""
        path, entry = self._folder / key, CacheEntry(value, made.timestamp() if made else time.time())
        try:
            if not path.is_file():
                remove(path)
                note_growth()
            write_entry(path, entry)
            _unwritten.pop(path, None)
        except OSError as error:
            if self._expires and not any(each.parent.name in EXPIRING for each in list(_unwritten)):
                print(
                    f"warning: {self._folder} cannot be written: {error.strerror}. Results are kept until "
                    "this run ends. Make room there, or set SKILLKEEPER_CACHE to another folder.",
                    file=sys.stderr,
                )
            _unwritten[path] = entry

    def entries(self) -> Iterator[tuple[str, bytes, datetime]]:
        """The arguments with which `put` would copy each live entry."""
        for path in self._folder.glob("*"):
            if entry := self._live(path):
                yield path.name, entry.value, datetime.fromtimestamp(entry.made, UTC)

    def _live(self, path: Path) -> CacheEntry | None:
        entry = _unwritten.get(path) or read_entry(path)
        return None if entry and self._expires and has_expired(entry.made) else entry


def has_expired(made: float) -> bool:
    """A date in the future says nothing of an entry's age."""
    return not -CLOCK_SLACK_S < time.time() - made < PAID_LIFE.total_seconds()


def read_entry(path: Path) -> CacheEntry | None:
    """It is as old as the older of its stamp and its file, so copying the folder renews nothing."""
    with suppress(OSError, ValueError):
        if path.is_file():  # reading a pipe would wait for ever
            header, _, value = path.read_bytes().partition(b"\n")
            _, stamp, _ = header.split(b" ")
            if header == _header(path, stamp, value):
                return CacheEntry(value, min(int(stamp), path.stat().st_mtime))
    return None


def write_entry(path: Path, entry: CacheEntry) -> None:
    write_atomically(path, b"%s\n%s" % (_header(path, b"%d" % entry.made, entry.value), entry.value))
    os.utime(path, (time.time(), entry.made))


def _header(path: Path, stamp: bytes, value: bytes) -> bytes:
    checksum = hashlib.sha256(b"%s %s " % (os.fsencode(path.name), stamp))
    checksum.update(value)
    return b" ".join((MARK, stamp, checksum.hexdigest().encode()))
