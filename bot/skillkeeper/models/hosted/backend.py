"""The backend for every model that litellm serves."""

import json
import re
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from skillkeeper.config import ModelSpec
from skillkeeper.models.call_limits import time_limit_s
from skillkeeper.models.chat import Message, Reply, Request, TransientError
from skillkeeper.models.hosted.bodies import is_refusal, reported_tokens, reported_usd
from skillkeeper.models.hosted.exchange import Exchange, call
from skillkeeper.models.hosted.failures import (
    RejectedError,
    UnsupportedError,
    broken_connection,
    explained,
    failure_in,
)
from skillkeeper.models.hosted.library import litellm
from skillkeeper.models.hosted.replies import message_in
from skillkeeper.models.hosted.route import Route
from skillkeeper.models.price import Price, price_of
from skillkeeper.tokens import estimate_tokens

_NOTHING: Message = {"role": "assistant", "content": ""}
# OpenAI's chat API can answer with this 400 when a model thinks until `max_tokens`.
_OUT_OF_TOKENS = "max_tokens or model output limit was reached"
# An estimate stands in for a bill, so it must err high.
_ESTIMATE_MARGIN = 1.5
_DATA_URL = re.compile(r"data:image/\w+;base64,[\w+/=]+")


class HostedBackend:
    def __init__(self, spec: ModelSpec) -> None:
        self._spec = spec
        self._route = Route(spec)
        self._takes_formats = True
        self._billed: Price | None = None

    @property
    def native_tools(self) -> bool:
        return not self._route.facts or bool(self._route.facts.get("supports_function_calling"))

    @property
    def takes_images(self) -> bool:
        listed = bool(self._route.facts.get("supports_vision"))
        return listed if self._spec.images is None else self._spec.images

    def worst_usd(self, input_tokens: int, output_tokens: int) -> float | None:
        price = price_of(self._spec, input_tokens, dearest=True)
        price = self._billed.at_least(price) if self._billed else price
        return price.usd(input_tokens, output_tokens) if price else None

    def complete(self, request: Request) -> Reply:
        deadline = time.monotonic() + time_limit_s(self._spec)
        if not (self._takes_formats and (shape := self._route.response_format(request))):
            return self._send(request, deadline)
        with suppress(RejectedError, UnsupportedError):
            return self._send(request, deadline, response_format=shape)
        # Endpoints word this in many ways. If the request passes without the format, that was the cause.
        reply = self._send(request, deadline)
        self._takes_formats = False
        return reply

    def _send(self, request: Request, deadline: float, **more: Any) -> Reply:
        route = self._route
        exchange = call(
            route.arguments(request) | more,
            route.provider,
            responses_api=route.uses_responses_api(request),
            deadline=deadline,
        )
        if exchange.broken:
            raise broken_connection(exchange.broken, time_limit_s(self._spec))
        if not (failure := failure_in(exchange)):
            return self._reply(exchange, request)
        if _OUT_OF_TOKENS in failure.text:
            cut_off = self._metered(exchange, _NOTHING, _tokens_in(request.messages), request.max_tokens)
            return cut_off.model_copy(update={"truncated": True})
        error = explained(failure, self._spec.name, route.key)
        if isinstance(error, TransientError) and any(tokens := reported_tokens(exchange.body)):
            raise replace(error, spent=self._metered(exchange, _NOTHING, *tokens))
        raise error

    def _reply(self, exchange: Exchange, request: Request) -> Reply:
        message, usage = message_in(exchange), exchange.response.usage
        sent, received = reported_tokens({"usage": usage.model_dump()})
        # An endpoint that reports no usage must not escape the caps.
        sent = sent or _tokens_in(request.messages, request.tools)
        written = exchange.response.choices[0].message.model_dump(exclude_none=True)
        received = received or min(_tokens_in(written), request.max_tokens)
        ending = exchange.response.choices[0].finish_reason
        return self._metered(exchange, message, sent, received).model_copy(
            update={
                "truncated": ending == "length",
                "refused": ending == "content_filter" or is_refusal(exchange.body),
            }
        )

    def _metered(self, exchange: Exchange, message: Message, sent: int, received: int) -> Reply:
        usd = None if self._spec.usd_per_million else self._charged(exchange, sent, received)
        if usd is None and (price := price_of(self._spec, sent) or self._billed):
            usd = price.usd(sent, received)
        return Reply(message=message, input_tokens=sent, output_tokens=received, usd=usd)

    def _charged(self, exchange: Exchange, sent: int, received: int) -> float | None:
        """The provider's own figure, or else litellm's, which knows the discounts for cached tokens."""
        if (usd := reported_usd(exchange.body)) is not None:
            if usd > (self.worst_usd(sent, received) or 0):
                self._billed = Price.implied_by(usd, sent, received).at_least(self._billed)
            return usd
        usage = getattr(exchange.response, "usage", None)
        if not usage or (usage.prompt_tokens, usage.completion_tokens) != (sent, received):
            return None
        with suppress(Exception):  # a plain one, for a model that it has no price for
            costs = litellm.cost_per_token(self._route.name, sent, received, usage_object=usage)
            return sum(costs) if sum(costs) > 0 else None
        return None


def _tokens_in(*parts: object) -> int:
    """Pictures are left out: their bytes say nothing of their tokens."""
    text = _DATA_URL.sub("", json.dumps(parts, ensure_ascii=False, default=str))
    return round(_ESTIMATE_MARGIN * estimate_tokens(text))
