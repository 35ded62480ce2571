"""Where commands written by a model run: no network, no secrets, and only the workspace to write to."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from skillkeeper.errors import UsageError
from skillkeeper.processes.child import Finished
from skillkeeper.processes.sandbox import bubblewrap, srt
from skillkeeper.processes.sandbox.terms import MAX_OUTPUT_BYTES, SKILL_DIR, TIMEOUT_S, WORKSPACE, Order

__all__ = ["SKILL_DIR", "TIMEOUT_S", "WORKSPACE", "Sandbox", "probe_sandbox"]

CHOICE = "SKILLKEEPER_SANDBOX"


class Backend(Protocol):
    def run(self, order: Order) -> Finished: ...

    def probe(self) -> None: ...


_BACKENDS: dict[str, Backend] = {"bubblewrap": bubblewrap, "srt": srt}


@dataclass(frozen=True)
class Sandbox:
    workspace: Path
    skill: Path

    def run(
        self, *command: str, stdin: str = "", timeout_s: float = TIMEOUT_S, max_bytes: int = MAX_OUTPUT_BYTES
    ) -> Finished:
        return _backend().run(Order(self.workspace, self.skill, command, stdin, timeout_s, max_bytes))


def probe_sandbox() -> None:
    _backend().probe()


def _backend() -> Backend:
    name = os.environ.get(CHOICE) or ("srt" if sys.platform == "darwin" else "bubblewrap")
    if name not in _BACKENDS:
        raise UsageError(f"{CHOICE} is `{name}`.", f"Unset it, or use one of {', '.join(_BACKENDS)}.")
    return _BACKENDS[name]
