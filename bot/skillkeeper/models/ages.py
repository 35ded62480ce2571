"""How old the replies are that a piece of work rests on. A cached one may be days old."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

_times: ContextVar[list[datetime]] = ContextVar("reply_times")


@contextmanager
def reply_times() -> Iterator[list[datetime]]:
    """The present, and then the time of each reply that this thread is handed."""
    token = _times.set(times := [datetime.now(UTC)])
    try:
        yield times
    finally:
        _times.reset(token)


def note_reply_time(at: datetime) -> None:
    _times.get([]).append(at)
