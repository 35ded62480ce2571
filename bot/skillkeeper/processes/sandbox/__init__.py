"""Where commands written by a model run: no network, no secrets, and only the workspace to write to."""

import os
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from skillkeeper.errors import UsageError
from skillkeeper.processes.child import Finished
from skillkeeper.processes.sandbox import bubblewrap, srt
from skillkeeper.processes.sandbox.terms import (
    MAX_OUTPUT_BYTES,
    REPOSITORY,
    SKILL_DIR,
    TIMEOUT_S,
    WORKSPACE,
    Mounts,
    Order,
)

__all__ = ["REPOSITORY", "SKILL_DIR", "TIMEOUT_S", "WORKSPACE", "Mounts", "Sandbox", "probe_sandbox"]

CHOICE = "SKILLKEEPER_SANDBOX"


class Backend(Protocol):
    def run(self, order: Order) -> Finished: ...

    def probe(self) -> None: ...


_BACKENDS: dict[str, Backend] = {"bubblewrap": bubblewrap, "srt": srt}


@dataclass(frozen=True)
class Sandbox:
    workspace: Path
    skill: Path
    mounts: Mounts = field(default_factory=Mounts)

    def run(
        self, *command: str, stdin: str = "", timeout_s: float = TIMEOUT_S, max_bytes: int = MAX_OUTPUT_BYTES
    ) -> Finished:
        order = Order(self.workspace, self.skill, command, stdin, timeout_s, max_bytes, self.mounts)
        return _backend().run(order)

    def shell(self, script: str) -> Finished:
        """With its errors in its output. It goes on stdin, since it can be longer than an argument may be."""
        return self.run("bash", "-c", 'exec 2>&1; eval "$(cat)"', stdin=script)


def probe_sandbox() -> None:
    _backend().probe()


def _backend() -> Backend:
    name = os.environ.get(CHOICE) or ("srt" if sys.platform == "darwin" else "bubblewrap")
    if name not in _BACKENDS:
        raise UsageError(f"{CHOICE} is `{name}`.", f"Unset it, or use one of {', '.join(_BACKENDS)}.")
    return _BACKENDS[name]
