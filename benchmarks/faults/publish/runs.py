"""`skillkeeper publish` in a process of its own, forked from this warm one, behind a proxy of its own."""

import os
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path

from skillkeeper.cli.app import main
from skillkeeper.forge import transport
from skillkeeper.git import remote
from skillkeeper.publish import lock
from support.github_project import Project
from support.repos import GIT_ENV

CRASHED, KILLED = 70, -signal.SIGKILL
LONGEST_RUN_S = 120


def _without_lock() -> None:
    lock.Lock.hold = lambda self: True


def _without_lease() -> None:
    remote.Remote.push = lambda self, commit, ref, expected: self._git("push", self.name, f"+{commit}:{ref}")


def _without_looking_again() -> None:
    write = transport.Transport.write

    def resent(*arguments, **body):
        with suppress(transport.PassingError):
            return write(*arguments, **body)
        return write(*arguments, **body)

    transport.Transport.write = resent


SAFEGUARDS = {"lock": _without_lock, "lease": _without_lease, "looking-again": _without_looking_again}


class Run:
    def __init__(self, project: Project, results: Path | None, page_size: int = 100) -> None:
        self.results, self.proxy = results, project.proxy(page_size=page_size)
        self._clone, self._env = project.runner(self.proxy)
        self._log = project.new_folder()

    def fork(self, lease_s: float, without: str | None) -> None:
        """The child waits for `start`, so that no proxy thread is busy while another run is forked."""
        waiting, self._go = os.pipe()
        sys.stdout.flush()
        if pid := os.fork():
            os.close(waiting)
            self._pid = pid
            return
        status = CRASHED
        try:
            os.setsid()
            os.read(waiting, 1)
            status = self._publish(lease_s, without)
        finally:
            os._exit(status)

    def start(self) -> None:
        os.write(self._go, b"!")
        os.close(self._go)

    def kill(self, *_: object) -> None:
        """With the git commands that it started, as when a runner dies."""
        with suppress(ProcessLookupError):
            os.killpg(self._pid, signal.SIGKILL)

    def wait(self) -> int:
        self.status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        self.proxy.close()
        self.said = self._log.read_text()
        return self.status

    def _publish(self, lease_s: float, without: str | None) -> int:
        signal.alarm(LONGEST_RUN_S)
        sys.stdout = sys.stderr = self._log.open("w", buffering=1)
        path = os.environ["PATH"]
        os.environ.clear()
        os.environ.update(PATH=path, **GIT_ENV, **self._env)
        transport.PAUSE_S = transport.UNTOLD_WAIT_S = remote.PAUSE_S = 0.05
        transport.WRITE_SPACING_S, lock.LEASE_S = 0, lease_s
        if without:
            SAFEGUARDS[without]()
        try:
            main(["-C", str(self._clone.path), "publish", *([str(self.results)] if self.results else [])])
        except SystemExit as stopped:
            return stopped.code or 0
        except Exception:  # noqa: BLE001
            traceback.print_exc()
        return CRASHED
