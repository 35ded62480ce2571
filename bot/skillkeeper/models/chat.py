"""What is sent to a chat model and what comes back, whichever backend serves it."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Protocol

from pydantic import AwareDatetime, Field

from skillkeeper.records import Record

Message = dict[str, Any]
"""In the chat-completions shape: `role`, `content`, and perhaps `tool_calls` or `tool_call_id`."""

JsonSchema = dict[str, Any]

SHORTEN = "Shorten the skill or the case, or use a model with a longer context."


@dataclass(frozen=True)
class Request:
    messages: tuple[Message, ...]
    max_tokens: int
    temperature: float | None = None
    tools: tuple[JsonSchema, ...] = ()
    schema: JsonSchema | None = None
    """The reply must be JSON of this shape. Backends that can enforce it do."""
    repeat: str = ""
    """Tells samples of one prompt apart: it is in the cache key, and seeds a local model."""


class Reply(Record):
    message: Message
    input_tokens: int
    output_tokens: int
    usd: float | None = None
    """None when the model has no known price."""
    truncated: bool = False
    refused: bool = False
    """The provider's filter, or the model through the API's own field, declined to answer."""
    at: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    """When the model gave it."""

    @property
    def text(self) -> str:
        return self.message.get("content") or ""


class Backend(Protocol):
    @property
    def native_tools(self) -> bool: ...

    @property
    def takes_images(self) -> bool: ...

    def worst_usd(self, input_tokens: int, output_tokens: int) -> float | None:
        """The most that such a call can cost; None when the model has no known price."""

    def complete(self, request: Request) -> Reply:
        """Blocks. Called from many threads at once."""


@dataclass
class TransientError(Exception):
    """Raised by a backend when the same call may succeed later."""

    said: str
    retry_after_s: float | None = None
    may_be_billed: bool = False
    status: int | None = None
    unreachable: bool = False
    """Nothing was sent: the connection was refused, the host is unknown or its certificate is bad."""
    spent: Reply | None = None
    """What the failed call was billed, where the provider says so. Its message is empty."""
