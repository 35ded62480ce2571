"""Progress on stderr: redrawn in place on a terminal, and as plain lines in a log."""

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from skillkeeper.cli.annotations import plain_line
from skillkeeper.cli.invocation import printable
from skillkeeper.progress.activity import Activity, activities, below
from skillkeeper.progress.tasks import Display, Task, as_current, changing, counted

if TYPE_CHECKING:
    from rich.live import Live

TICK_S = 0.25
FIRST_LOG_S, LOG_EVERY_S = 10, 25
LONG_WAIT_S = 2
REPEAT_AFTER_S = 120
STAGES_AT_ONCE, STAGE_EVERY_S = 30, 3
"""A burst of lines for stages, and then so many seconds for each."""


class Progress(Display):
    """What the two have in common. A thread of its own calls `draw` while any task is under way."""

    def __init__(self) -> None:
        super().__init__()
        self.root = Task(self)
        self._lock = threading.RLock()
        self._said_at: dict[str, float] = {}
        self._stages_from = float("-inf")
        self._tasks, self._starting, self._ticking = 0, threading.Lock(), ExitStack()

    def draw(self, rows: list[Activity]) -> None:
        raise NotImplementedError

    def clear(self) -> None:
        """No task is under way any more."""

    def write(self, line: str) -> None:
        sys.stderr.write(f"{line}\n")
        sys.stderr.flush()

    def say(self, text: str) -> None:
        self._line(text)

    def explain(self, text: str) -> None:
        if self._is_new(text):
            self._line(text)

    def stage(self, text: str) -> None:
        now = time.monotonic()
        with self._lock:
            if self._stages_from > now:
                return
            self._stages_from = max(self._stages_from, now - STAGES_AT_ONCE * STAGE_EVERY_S) + STAGE_EVERY_S
        self._line(text)

    @contextmanager
    def active(self) -> Iterator[None]:
        with self._starting:
            self._tasks += 1
            if self._tasks == 1:
                self._ticking.enter_context(self._ticker())
        try:
            yield
        finally:
            with self._starting:
                self._tasks -= 1
                if not self._tasks:
                    self._ticking.close()

    def summary(self, rows: list[Activity], most_skills: int) -> list[str]:
        whole, skills = rows[0], rows[1:]
        lines = ["; ".join(filter(None, (f"{self._clock()} {whole}", self.spend())))]
        lines += (f"     {each}" for each in skills[:most_skills])
        if others := skills[most_skills:]:
            lines.append(f"     and {counted(len(others), 'more skill')}")
        return [printable(plain_line(each)) for each in lines]

    @contextmanager
    def _ticker(self) -> Iterator[None]:
        is_over = threading.Event()

        def tick() -> None:
            while not is_over.wait(TICK_S):
                if self.on_tick:
                    self.on_tick(self.root)
                with suppress(OSError):  # the terminal may be gone
                    self._explain_waits()
                    self.draw(activities(self.root))

        (thread := threading.Thread(target=tick, daemon=True)).start()
        try:
            yield
        finally:
            is_over.set()
            thread.join()
            with suppress(OSError):
                self.clear()

    def _explain_waits(self) -> None:
        with changing:
            waits = [each for each in below(self.root) if each.needs_explaining]
        for each in waits:
            if time.monotonic() - each.started > LONG_WAIT_S:
                each.needs_explaining = False
                if self._is_new(each.text):
                    self._line(each.about(each.text))

    def _is_new(self, text: str) -> bool:
        now = time.monotonic()
        with self._lock:
            if is_new := now - self._said_at.get(text, float("-inf")) > REPEAT_AFTER_S:
                self._said_at[text] = now
        return is_new

    def _line(self, text: str) -> None:
        self.write(printable(plain_line(f"{self._clock()} {text}")))

    def _clock(self) -> str:
        minutes, seconds = divmod(int(time.monotonic() - self.root.started), 60)
        return f"{minutes}:{seconds:02}"


class LogProgress(Progress):
    MOST_SKILLS = 3

    def __init__(self) -> None:
        super().__init__()
        self._next_at = time.monotonic() + FIRST_LOG_S

    def draw(self, rows: list[Activity]) -> None:
        if time.monotonic() >= self._next_at:
            self._next_at = time.monotonic() + LOG_EVERY_S
            self.write("\n".join(self.summary(rows, self.MOST_SKILLS)))


class TerminalProgress(Progress):
    """Lines scroll away above the summary."""

    MOST_SKILLS = 8

    def __init__(self) -> None:
        super().__init__()
        self._live: Live | None = None

    def draw(self, rows: list[Activity]) -> None:
        from rich.console import Console
        from rich.live import Live
        from rich.text import Text

        if not self._live:
            console = Console(stderr=True, soft_wrap=True, highlight=False)
            # Results that go to a file or a pipe must not be drawn on the terminal instead.
            self._live = Live(
                console=console, auto_refresh=False, transient=True, redirect_stdout=sys.stdout.isatty()
            )
            self._live.start()
        first, *others = self.summary(rows, self.MOST_SKILLS)
        text = Text("\n", no_wrap=False, overflow="fold").join([Text(first, "bold"), *map(Text, others)])
        self._live.update(text, refresh=True)

    def clear(self) -> None:
        if live := self._live:
            self._live = None
            live.stop()


def showing_progress() -> AbstractContextManager[None]:
    """Some CI runners lend a terminal, and keep all that is drawn on it."""
    is_live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb" and not os.environ.get("CI")
    return as_current((TerminalProgress() if is_live else LogProgress()).root)
