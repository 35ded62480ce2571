"""Limits on memory and processes for macOS, which has no such limits for one tree of processes."""

import os
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from skillkeeper.processes.sandbox.terms import MAX_MEMORY_BYTES, MAX_PROCESSES

INTERVAL_S = 0.2
_PS = ("/bin/ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "pgid=", "-o", "rss=", "-o", "lstart=")


@dataclass(frozen=True)
class _Process:
    id: int
    parent: int
    group: int
    resident_bytes: int
    started: str

    @property
    def identity(self) -> tuple[int, str]:
        """An id alone may have been given to someone else's process since."""
        return self.id, self.started


class Watchdog:
    """Watches the process whose id is in `leader_file`, with its group and all that they start."""

    def __init__(self, leader_file: Path) -> None:
        self.complaint = ""
        """Why it stopped the command, if it did."""
        self._leader_file = leader_file
        self._seen: set[tuple[int, str]] = set()
        self._is_over = threading.Event()

    @contextmanager
    def watching(self) -> Iterator[None]:
        processes()  # a command that cannot be watched does not start
        thread = threading.Thread(target=self._watch, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._is_over.set()
            thread.join()
            if self._seen:
                _kill(self._family())

    def _watch(self) -> None:
        while not self._is_over.wait(INTERVAL_S):
            try:
                family = self._family()
            except (OSError, subprocess.SubprocessError):
                self.complaint = "its processes could not be listed"
                with suppress(OSError, ValueError):
                    os.killpg(int(self._leader_file.read_text()), signal.SIGKILL)
                return
            if complaint := _complaint_about(family):
                self.complaint = complaint
                _kill(family)

    def _family(self) -> list[_Process]:
        leader, everyone = self._leader_file.read_text().strip(), processes()
        ids = {each.id for each in everyone if str(each.group) == leader or each.identity in self._seen}
        while children := {each.id for each in everyone if each.parent in ids} - ids:
            ids |= children
        family = [each for each in everyone if each.id in ids]
        self._seen = {each.identity for each in family}
        return family


def processes() -> list[_Process]:
    listing = subprocess.run(_PS, env={}, capture_output=True, text=True, check=True, process_group=0).stdout
    rows = (line.split(maxsplit=4) for line in listing.splitlines())
    return [_Process(int(id), int(up), int(group), int(kib) << 10, at) for id, up, group, kib, at in rows]


def _complaint_about(family: list[_Process]) -> str:
    if any(each.resident_bytes > MAX_MEMORY_BYTES for each in family):
        return f"a process used over {MAX_MEMORY_BYTES >> 20} MiB of memory"
    return f"it started over {MAX_PROCESSES} processes" if len(family) > MAX_PROCESSES else ""


def _kill(family: list[_Process]) -> None:
    for each in family:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(each.id, signal.SIGKILL)
