"""Turning the signals that end a process into an orderly stop."""

import signal
import time
from collections.abc import Callable
from typing import Self

ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
INSISTING_AFTER_S = 5


class Signals:
    """The first one stops the run. Those that follow let it tidy up and record, unless that hangs."""

    def __init__(self, stop: Callable[[], None]) -> None:
        self._stop = stop
        self._first_at: float | None = None
        self._is_held = False

    def __enter__(self) -> Self:
        # One that is ignored, as under nohup, stays so.
        heeded = (
            each for each in ENDINGS if each != signal.SIGHUP or signal.getsignal(each) != signal.SIG_IGN
        )
        self._earlier = {each: signal.signal(each, self._handle) for each in heeded}
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        for each, handler in self._earlier.items():
            signal.signal(each, handler)
        if self._first_at is not None and kind is not KeyboardInterrupt:
            raise KeyboardInterrupt

    def hold(self) -> None:
        """From now on a first signal takes effect only at the end."""
        self._is_held = True

    def _handle(self, *_: object) -> None:
        if self._first_at is None:
            self._first_at = time.monotonic()
            self._stop()
            if not self._is_held:
                raise KeyboardInterrupt
        elif time.monotonic() > self._first_at + INSISTING_AFTER_S:
            raise KeyboardInterrupt
