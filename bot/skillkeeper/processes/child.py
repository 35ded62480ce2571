"""Running a child process under limits on time and output."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

WATCH_EVERY_S = 0.1
MAX_PRINTED_BYTES = 512 << 20
"""Output is kept on disk, so a watched child that prints without end is stopped."""

_running: set[subprocess.Popen[bytes]] = set()
_is_interrupted = False


@dataclass(frozen=True)
class Finished:
    status: int | None
    """None when it ran out of time."""
    output: str
    errors: str


def run_child(
    command: Sequence[str],
    *,
    env: Mapping[str, str],
    stdin: str,
    timeout_s: float,
    max_bytes: int,
    cwd: Path | None = None,
    stop_when: Callable[[], bool] | None = None,
) -> Finished:
    if _is_interrupted:
        raise KeyboardInterrupt
    # Files, not pipes: a flood of output costs no memory, and a lingering grandchild cannot block us.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        child = subprocess.Popen(
            command, cwd=cwd, env=env, stdin=subprocess.PIPE, stdout=output, stderr=errors, process_group=0
        )
        try:
            _running.add(child)
            if _is_interrupted:
                raise KeyboardInterrupt
            if stop_when:
                threading.Thread(
                    target=_watch, args=(child, stop_when, (output, errors)), daemon=True
                ).start()
            child.communicate(stdin.encode(errors="replace"), timeout_s)
            status: int | None = child.returncode
        except subprocess.TimeoutExpired:
            status = None
        finally:
            _kill(child)
            child.wait()
            is_interrupted = child not in _running
            _running.discard(child)
        if is_interrupted:
            raise KeyboardInterrupt  # what it left behind must not be graded
        return Finished(status, both_ends(output, max_bytes), both_ends(errors, max_bytes))


def interrupt_children() -> None:
    """They have process groups of their own, so Ctrl-C does not reach them. No other starts."""
    global _is_interrupted
    _is_interrupted = True
    for child in list(_running):
        _running.discard(child)
        _kill(child)


def allow_children() -> None:
    global _is_interrupted
    _is_interrupted = False


def _watch(child: subprocess.Popen[bytes], stop_when: Callable[[], bool], files: Sequence[IO[bytes]]) -> None:
    def is_flooding() -> bool:
        with suppress(ValueError, OSError):  # it has ended, and they are closed
            return sum(os.fstat(file.fileno()).st_size for file in files) > MAX_PRINTED_BYTES
        return False

    while child.returncode is None:
        time.sleep(WATCH_EVERY_S)
        if child.returncode is None and (is_flooding() or stop_when()) and child.returncode is None:
            _kill(child)


def _kill(child: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(child.pid, signal.SIGKILL)


def both_ends(file: IO[bytes], max_bytes: int) -> str:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    if size <= max_bytes:
        return file.read().decode(errors="replace")
    head = file.read(max_bytes // 2)
    file.seek(-(max_bytes // 2), os.SEEK_END)
    gap = f"\n[... {size - max_bytes} bytes left out ...]\n".encode()
    return (head + gap + file.read()).decode(errors="replace")
