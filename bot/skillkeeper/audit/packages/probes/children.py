"""Running untrusted code so that its crash or hang costs one answer only."""

from __future__ import annotations

import os
import pickle
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar, cast

T = TypeVar("T")
PATIENCE_S = 10
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def in_a_fork(work: Callable[[], T]) -> tuple[T | None, str]:
    """Its result, if it got that far, and what it printed. Libraries that are imported already stay so."""
    with tempfile.TemporaryFile() as result, tempfile.TemporaryFile() as printed:
        sys.stdout.flush()
        if not (child := os.fork()):
            try:
                os.dup2(printed.fileno(), 1)
                os.dup2(printed.fileno(), 2)
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(PATIENCE_S)
                with suppress(SystemExit):
                    pickle.dump(work(), result)
                for file in (result, sys.stdout, sys.stderr):
                    file.flush()
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        result.seek(0)
        printed.seek(0)
        pickled = result.read()
        return cast("T", pickle.loads(pickled)) if pickled else None, _text(printed.read(1 << 20))


def output_of(command: Sequence[str]) -> str:
    """Empty if it cannot start."""
    with tempfile.TemporaryFile() as printed:
        with suppress(OSError, ValueError, subprocess.TimeoutExpired):
            subprocess.run(command, stdout=printed, stderr=printed, timeout=PATIENCE_S)
        printed.seek(0)
        return _text(printed.read(1 << 20))


def _text(printed: bytes) -> str:
    return _COLOUR.sub("", printed.decode(errors="replace"))
