"""What one launch of an agent CLI did, in the same terms whichever CLI it was."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from skillkeeper.records import without_surrogates

Event = dict[str, Any]
Fault = Literal["login", "usage_limit", "rate_limit", "model", "too_long", "refused", "cut_off", "other"]


@dataclass(frozen=True)
class Action:
    tool: str
    """The built-in agent's name for it, where that can take the same step; otherwise the CLI's own."""
    arguments: dict[str, Any]
    thought: str = ""
    result: str = ""
    failed: bool = False


@dataclass(frozen=True)
class Failure:
    fault: Fault
    said: str


@dataclass(frozen=True)
class Session:
    actions: tuple[Action, ...] = ()
    answer: str = ""
    ending: Literal["answered", "step_limit", "timeout"] | None = None
    """None when the CLI stopped for a reason of its own."""
    failure: Failure | None = None
    loaded_skill: bool = False
    input_tokens: int = 0
    output_tokens: int = 0
    billed_usd: float | None = None
    """Known only when the CLI reports that it paid with a key."""


def events_in(lines: str) -> Iterator[Event]:
    """A killed program leaves a torn line."""
    for line in lines.split("\n"):
        with suppress(ValueError, RecursionError):
            if isinstance(event := without_surrogates(json.loads(line)), dict):
                yield event


def text_in(content: Any) -> str:
    """Content is text, or a list of parts."""
    if isinstance(content, list):
        return "\n".join(part["text"] for part in content if part.get("text"))
    return content or ""
