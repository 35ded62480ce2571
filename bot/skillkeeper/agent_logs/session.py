"""What one launch of an agent CLI did, in the same terms whichever CLI it was."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from skillkeeper.agent_logs.steps import ToolStep
from skillkeeper.records import without_surrogates

LogRecord = dict[str, Any]
FailureKind = Literal[
    "login", "usage_limit", "rate_limit", "model", "too_long", "refused", "cut_off", "other"
]


@dataclass(frozen=True)
class CliFailure:
    fault: FailureKind
    said: str


@dataclass(frozen=True)
class Session:
    actions: tuple[ToolStep, ...] = ()
    """A tool has the built-in agent's name where that can take the same step, and otherwise the CLI's own."""
    answer: str = ""
    ending: Literal["answered", "step_limit", "timeout"] | None = None
    """None when the CLI stopped for a reason of its own."""
    failure: CliFailure | None = None
    loaded_skill: bool = False
    input_tokens: int = 0
    output_tokens: int = 0
    billed_usd: float | None = None
    """Known only when the CLI reports that it paid with a key."""


def records_in(lines: str) -> Iterator[LogRecord]:
    """A killed program leaves a torn line."""
    for line in lines.split("\n"):
        with suppress(ValueError, RecursionError):
            if isinstance(record := without_surrogates(json.loads(line)), dict):
                yield record
