"""Where commands written by a model run: no network, no secrets, and only the workspace to write to."""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from skillkeeper.errors import ReplyError, UsageError
from skillkeeper.processes.child import Finished
from skillkeeper.processes.sandbox import bubblewrap, srt
from skillkeeper.processes.sandbox.room import DiskQuota
from skillkeeper.processes.sandbox.terms import (
    KILLED,
    MAX_OUTPUT_BYTES,
    REPOSITORY,
    SKILL_DIR,
    TIMEOUT_S,
    WORKSPACE,
    Mounts,
    SandboxCommand,
)

__all__ = ["REPOSITORY", "SKILL_DIR", "TIMEOUT_S", "WORKSPACE", "Mounts", "Sandbox", "probe_sandbox"]

CHOICE = "SKILLKEEPER_SANDBOX"


class SandboxBackend(Protocol):
    def run(self, order: SandboxCommand) -> Finished: ...

    def probe(self) -> None: ...


_BACKENDS: dict[str, SandboxBackend] = {"bubblewrap": bubblewrap, "srt": srt}


@dataclass(frozen=True)
class Sandbox:
    workspace: Path
    skill: Path
    mounts: Mounts = field(default_factory=Mounts)
    tmp: Path | None = None
    room: DiskQuota = field(default_factory=DiskQuota, compare=False)

    def run(
        self, *command: str, stdin: str = "", timeout_s: float = TIMEOUT_S, max_bytes: int = MAX_OUTPUT_BYTES
    ) -> Finished:
        """Raises ReplyError if the sandbox or the disk failed, which is not the command's doing."""
        limits, room = (timeout_s, max_bytes), self.room
        order = SandboxCommand(
            self.workspace, self.skill, command, stdin, *limits, self.mounts, self.tmp, room.must_stop
        )
        done = Finished(KILLED, "", "")
        try:
            with room.in_use():
                done = _backend().run(order)
        except ReplyError:
            if not room.is_overfull:
                room.require_disk()
                raise
        if room.is_overfull:
            return Finished(
                KILLED, done.output, f"{done.errors}\n[stopped: the workspace is over {room.limit}]"
            )
        room.require_disk(done.output + done.errors)
        return done

    def shell(self, script: str) -> Finished:
        """With its errors in its output. It goes on stdin, since it can be longer than an argument may be."""
        return self.run("bash", "-c", 'exec 2>&1; eval "$(cat)"', stdin=script)


def probe_sandbox() -> None:
    _backend().probe()


def _backend() -> SandboxBackend:
    name = os.environ.get(CHOICE) or ("srt" if sys.platform == "darwin" else "bubblewrap")
    if name not in _BACKENDS:
        raise UsageError(f"{CHOICE} is `{name}`.", f"Unset it, or use one of {', '.join(_BACKENDS)}.")
    return _BACKENDS[name]
