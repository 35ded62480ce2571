"""The replies that a piece of work rests on: how old they are, and what they cost when they were given."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime

from skillkeeper.models.budget import Usage


@dataclass
class Receipt:
    oldest: datetime = field(default_factory=lambda: datetime.now(UTC))
    """A cached reply may be days old."""
    usage: Usage = field(default_factory=Usage)


_receipt: ContextVar[Receipt] = ContextVar("receipt")


@contextmanager
def receipt_for_replies() -> Iterator[Receipt]:
    """For each reply that this thread is handed, whether from a model or from the cache."""
    token = _receipt.set(receipt := Receipt())
    try:
        yield receipt
    finally:
        _receipt.reset(token)


def note_reply(usage: Usage, at: datetime | None = None) -> None:
    if receipt := _receipt.get(None):
        receipt.oldest, receipt.usage = min(receipt.oldest, at or receipt.oldest), receipt.usage.plus(usage)
