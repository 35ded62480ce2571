"""How much of the disk one rollout may take, and noticing when the disk itself is full."""

import errno
import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from skillkeeper.errors import ReplyError
from skillkeeper.processes.sandbox.folders import reclaim, walk

MAX_WORKSPACE_BYTES = 512 << 20
MAX_ENTRIES = 100_000
FULL_BELOW_BYTES = 1 << 20
FULL_BELOW_INODES = 16
EXHAUSTED = (errno.ENOSPC, errno.EDQUOT, errno.ENOMEM, errno.EAGAIN, errno.EMFILE, errno.ENFILE)
"""The errors of a machine that has run out of something."""
_NO_SPACE = ("No space left on device", "ENOSPC", "database or disk is full")
_NO_QUOTA = "Disk quota exceeded"


class DiskQuota:
    """The folders that an agent writes to. They are measured while it runs, as no mount can cap them."""

    _disk_full_at = -math.inf
    """Shared: whoever fills the disk may be gone, and its files too, before its neighbours look."""

    def __init__(self, *folders: Path) -> None:
        self._folders = folders
        self._opened = self._next_look = time.monotonic()
        self._least_free = math.inf
        self._watched: tuple[Path, ...] = ()
        self._counting = threading.Lock()
        self.is_overfull = False
        """Whether the last program to run here passed the limit."""

    @property
    def limit(self) -> str:
        return f"{MAX_WORKSPACE_BYTES >> 20} MiB or {MAX_ENTRIES:,} files"

    @contextmanager
    def in_use(self, *further: Path) -> Iterator[None]:
        """Around a program that is given `must_stop`. `further` folders of its own count too."""
        self._watched, self.is_overfull = (*self._folders, *further), False
        try:
            yield
        finally:
            with self._counting:
                watched, self._watched = self._watched, ()
        for folder in watched:
            reclaim(folder.parent)
            reclaim(folder)
        self._look_at_disk()
        self.is_overfull |= _is_past_limit(watched)

    def must_stop(self) -> bool:
        # An error means that the program is moving things about. The count at its end is the one to trust.
        with self._counting, suppress(OSError):
            if self._look_at_disk():
                return True
            if (started := time.monotonic()) >= self._next_look:
                self.is_overfull |= _is_past_limit(self._watched)
                # Many files take long to count, so counting gets a third of the time at most.
                self._next_look = started + 3 * (time.monotonic() - started)
        return self.is_overfull

    def require_disk(self, printed: str = "") -> None:
        """Raises if the disk has been full since the start. Words alone may be those of a log being read."""
        self._look_at_disk()
        complains = self._least_free < MAX_WORKSPACE_BYTES and any(each in printed for each in _NO_SPACE)
        is_full = DiskQuota._disk_full_at >= self._opened or complains or self._is_over_quota(printed)
        if self._folders and is_full and not self.is_overfull:
            raise ReplyError(
                "The disk was full during the run.", "Free some space, or point TMPDIR at more.", "machine"
            )

    def _look_at_disk(self) -> bool:
        """Whether it is full now."""
        if not self._folders:
            return False
        disk = os.statvfs(self._folders[0].parent.parent)
        free = disk.f_bavail * disk.f_frsize if disk.f_blocks else math.inf
        self._least_free = min(self._least_free, free)
        if is_full := free < FULL_BELOW_BYTES or (disk.f_files > 0 and disk.f_favail < FULL_BELOW_INODES):
            DiskQuota._disk_full_at = time.monotonic()
        return is_full

    def _is_over_quota(self, printed: str) -> bool:
        """A quota does not show in the free space, so it is tried."""
        if not self._folders or _NO_QUOTA not in printed:
            return False
        try:
            (self._folders[0].parent / "trial").write_bytes(bytes(FULL_BELOW_BYTES))
        except OSError:
            return True
        return False


def _is_past_limit(folders: tuple[Path, ...]) -> bool:
    """By blocks, so that a sparse file counts for what it takes, and a hard link once."""
    taken, inodes = 0, set()
    for count, entry in enumerate(entry for folder in folders for entry in walk(folder)):
        if entry.stat.st_ino not in inodes:
            inodes.add(entry.stat.st_ino)
            taken += entry.stat.st_blocks * 512
        if taken > MAX_WORKSPACE_BYTES or count > MAX_ENTRIES:
            return True
    return False
