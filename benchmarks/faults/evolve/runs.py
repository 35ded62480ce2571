"""`skillkeeper evolve --json` in a process of its own, forked from this warm one."""

import json
import multiprocessing.connection
import os
import signal
import sys
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from skillkeeper.cli.app import main
from support.repos import GIT_ENV

from . import machine
from .habits import SMALL_DISK_MB
from .plans import Stop, Trouble

LONGEST_RUN_S = 120
SECOND_SIGNAL_AFTER_S = 0.03


@dataclass(frozen=True)
class Ended:
    status: int | None
    """None if it had to be killed for taking too long."""
    json: dict
    said: str
    stopped_in_s: float | None
    """From the signal, if one was sent, to the end."""


class Run:
    def __init__(self, home: Path, number: int, trouble: Trouble) -> None:
        self._home, self._trouble = home, trouble
        self._out, self._err = home / f"{number}.out", home / f"{number}.err"
        self._process = multiprocessing.get_context("fork").Process(target=self._evolve)
        self._signalled_at: float | None = None

    def to_its_end(self) -> Ended:
        self._process.start()
        self._process.join(LONGEST_RUN_S)
        status, signalled_at = self._process.exitcode, self._signalled_at
        if status is None:
            self._send("SIGKILL")
            self._process.join()
        printed = {}
        with suppress(ValueError):
            printed = json.loads(self._out.read_text())
        said = self._err.read_text(errors="replace")
        return Ended(status, printed, said, signalled_at and time.monotonic() - signalled_at)

    def on_request(self, number: int) -> None:
        if (stop := self._trouble.stop) and number == stop.request:
            if stop.delay_s:
                threading.Timer(stop.delay_s, self._stop, [stop]).start()
            else:
                self._stop(stop)

    def _stop(self, stop: Stop) -> None:
        if not multiprocessing.connection.wait([self._process.sentinel], 0):
            self._signalled_at = time.monotonic()
            self._send(stop.signal)
            if stop.twice:
                time.sleep(SECOND_SIGNAL_AFTER_S)
                self._send(stop.signal)

    def _send(self, name: str) -> None:
        """A terminal or a dying runner reaches the whole group, git included. `kill` reaches one process."""
        with suppress(ProcessLookupError):
            (os.kill if name == "SIGTERM" else os.killpg)(self._process.pid, signal.Signals[name])

    def _evolve(self) -> None:
        os.setsid()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        sys.stdout, sys.stderr = self._out.open("w"), self._err.open("w", buffering=1)
        os.dup2(sys.stdout.fileno(), 1)
        os.dup2(sys.stderr.fileno(), 2)
        self._isolate()
        main(["-C", str(self._home / "repo"), "evolve", "--json"])

    def _isolate(self) -> None:
        home = self._home
        kept = {
            name: value for name, value in os.environ.items() if name.startswith(("LITELLM_", "LOGGING_"))
        }
        kept |= {"PATH": os.environ["PATH"], "HOME": str(home), "HF_HUB_OFFLINE": "1", "UV_OFFLINE": "1"}
        os.environ.clear()
        os.environ.update(kept | GIT_ENV, SKILLKEEPER_CACHE=str(home / "cache"), TMPDIR=str(home / "tmp"))
        tempfile.tempdir = None
        if "full disk" in self._trouble.habits.values():
            machine.mount_small_disk(home / "tmp", SMALL_DISK_MB)
        machine.give_up_privileges()
        machine.stand_in_for_the_embedder()
