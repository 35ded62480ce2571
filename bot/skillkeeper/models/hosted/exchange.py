"""One call to a provider, under a deadline.

litellm loses statuses, error bodies and refusals, differently for each provider. So it is given our
HTTP client, which notes what really came back.
"""

import json
import threading
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import httpx

from skillkeeper.errors import UsageError
from skillkeeper.models.hosted.bodies import Body, mended, parsed
from skillkeeper.models.hosted.library import litellm

_MOST_BYTES = 64 * 2**20
# These take the client as an argument. Those that litellm serves with OpenAI's SDK use `client_session`.
_TAKE_A_HANDLER = {
    *("anthropic", "bedrock", "gemini", "vertex_ai", "openrouter", "ollama_chat", "hosted_vllm"),
    *("deepseek", "fireworks_ai", "groq", "mistral", "together_ai", "xai"),
}


@dataclass
class Exchange:
    deadline: float
    status: int | None = None
    """None if no response came, or if litellm used a client of its own."""
    headers: Mapping[str, str] = field(default_factory=dict)
    text: str = ""
    body: Body = field(default_factory=dict)
    broken: httpx.HTTPError | None = None
    """What went wrong with the connection."""
    response: Any = None
    """litellm's reading of the reply."""
    error: Exception | None = None
    """What litellm raised instead."""


_current: ContextVar[Exchange] = ContextVar("exchange")


def call(arguments: dict[str, Any], provider: str, *, responses_api: bool, deadline: float) -> Exchange:
    """A socket's timeout starts again with each byte, so the call has a thread that can be left behind."""
    exchange, handler = Exchange(deadline), _handler()

    def complete() -> None:
        _current.set(exchange)
        try:
            exchange.response = litellm.completion(
                **arguments,
                client=handler if responses_api or provider in _TAKE_A_HANDLER else None,
                # litellm's own retries ignore Retry-After.
                num_retries=0,
                max_retries=0,
            )
        except Exception as error:  # noqa: BLE001 - whatever a reply makes it raise is explained by the caller
            exchange.error = error

    thread = threading.Thread(target=complete, name="model-call", daemon=True)
    thread.start()
    thread.join(min(deadline - time.monotonic(), threading.TIMEOUT_MAX))
    return Exchange(deadline, broken=httpx.ReadTimeout("late")) if thread.is_alive() else exchange


class _NotingClient(httpx.Client):
    def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        if not (exchange := _current.get(None)):
            return super().send(request, **options)
        options["stream"] = True
        try:
            with closing(super().send(request, **options)) as response:
                content = _read(response, exchange.deadline)
        except httpx.HTTPError as error:
            exchange.broken = error
            raise
        exchange.status, exchange.headers, exchange.broken = response.status_code, response.headers, None
        exchange.text = content.decode("utf-8-sig", errors="replace")
        exchange.body = parsed(exchange.text)
        if response.is_success and exchange.body:
            with suppress(TypeError, AttributeError, LookupError):  # past mending, as litellm will say
                exchange.body = mended(exchange.body)
            content = json.dumps(exchange.body).encode()
        headers = {"content-type": "application/json"}
        return httpx.Response(response.status_code, headers=headers, content=content, request=request)


def _read(response: httpx.Response, deadline: float) -> bytes:
    content = bytearray()
    for chunk in response.iter_bytes():
        content += chunk
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("late")
        if len(content) > _MOST_BYTES:
            raise httpx.ReadError("the reply has no end")
    return bytes(content)


@cache
def _handler() -> Any:
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=None)
    try:
        client = _NotingClient(follow_redirects=True, limits=limits)
    except OSError as error:
        cause = f"The certificates that SSL_CERT_FILE names cannot be read: {error.strerror}."
        raise UsageError(cause, "Point it at a PEM file, or unset it.") from error
    litellm.client_session = client
    return litellm.HTTPHandler(client=client)
