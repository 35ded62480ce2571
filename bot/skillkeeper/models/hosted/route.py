"""Which of litellm's providers serves a model, and the arguments that a request takes there."""

import json
from typing import Any

import httpx

from skillkeeper.config import CONFIG_FILE, ModelSpec
from skillkeeper.config.models import OLLAMA_PREFIXES
from skillkeeper.errors import UsageError
from skillkeeper.models.call_limits import time_limit_s
from skillkeeper.models.catalogue import facts_of
from skillkeeper.models.chat import Message, Request
from skillkeeper.models.hosted.library import litellm
from skillkeeper.models.keys import key_for
from skillkeeper.models.structured import strict_form

OLLAMA_CONTEXT_TOKENS = 32_768
_LEAST_THINKING_BUDGET = 1024


class Route:
    def __init__(self, spec: ModelSpec) -> None:
        self._spec = spec
        _check_address(spec)
        self._is_ollama = spec.name.startswith(OLLAMA_PREFIXES)
        # litellm's `ollama/` imitates tools by forcing JSON. `ollama_chat/` uses Ollama's own.
        self.name = f"ollama_chat/{spec.name.partition('/')[2]}" if self._is_ollama else spec.name
        try:
            self._model, self.provider, *_ = litellm.get_llm_provider(self.name, api_base=spec.api_base)
        except litellm.BadRequestError as error:
            raise UsageError(
                f"The model `{spec.name}` is not known.",
                f"In {CONFIG_FILE}, write it as <provider>/<model> or local/<hub id or folder>.",
            ) from error
        self.key = key_for(spec, self.name, self.provider)
        self.facts = facts_of(spec)
        if self._is_ollama:
            # Or litellm asks Ollama about the model again with each call.
            litellm.model_cost.setdefault(self.name, {"litellm_provider": "ollama_chat", "mode": "chat"})

    def uses_responses_api(self, request: Request) -> bool:
        """litellm is asked, since its choice turns on the model, host and effort, and often changes."""
        found, _ = litellm.responses_api_bridge_check(
            self._model,
            self.provider,
            tools=request.tools,
            reasoning_effort=self._spec.reasoning_effort,
            api_base=self._spec.api_base,
        )
        return bool(found.get("mode") == "responses")

    def arguments(self, request: Request) -> dict[str, Any]:
        max_tokens = min(request.max_tokens, self.facts.get("max_output_tokens") or request.max_tokens)
        arguments: dict[str, Any] = {
            "model": self.name,
            "api_base": self._spec.api_base,
            "api_key": self.key.value,
            "messages": self._messages(request),
            "tools": list(request.tools) or None,
            "temperature": request.temperature,
            "max_tokens": max_tokens,
            "timeout": time_limit_s(self._spec),
        }
        # Anthropic rejects a thinking budget that is not below `max_tokens`, as in the daily greeting.
        if self._spec.reasoning_effort and not (
            "claude" in self._model and max_tokens <= _LEAST_THINKING_BUDGET
        ):
            arguments["reasoning_effort"] = self._spec.reasoning_effort
        if self._is_ollama:
            # Ollama's own context can be as small as 4,096, and it silently drops what does not fit.
            arguments["num_ctx"] = self._spec.context_tokens or OLLAMA_CONTEXT_TOKENS
            arguments["extra_body"] = {"truncate": False, "shift": False}
        elif self.facts.get("supports_reasoning") and self.uses_responses_api(request):
            # Reasoning then travels with the conversation, whatever the provider keeps and for how long.
            arguments["extra_body"] = {"include": ["reasoning.encrypted_content"]}
        return arguments

    def response_format(self, request: Request) -> dict[str, Any] | None:
        """None unless the model can be held to the request's schema."""
        is_able = self._is_ollama or self.facts.get("supports_response_schema")
        if not (is_able and request.schema and not request.tools and (schema := strict_form(request.schema))):
            return None
        return {"type": "json_schema", "json_schema": {"name": "reply", "strict": True, "schema": schema}}

    def _messages(self, request: Request) -> list[Message]:
        first, *rest = messages = json.loads(json.dumps(request.messages))  # litellm edits them in place
        if request.schema:
            # Also where it is enforced: that leaves out its limits, and some gateways ignore it.
            shape = json.dumps(request.schema, separators=(",", ":"))
            first["content"] += f"\n\nReply with one JSON object and nothing else. Its schema: {shape}"
        if "claude" in self._model:
            # Other providers cache prefixes unasked. Only a conversation has a next turn to cache for.
            for message in (first, *(rest[-1:] if request.tools else ())):
                _mark_for_caching(message)
        return list(messages)


def _mark_for_caching(message: Message) -> None:
    if content := message["content"]:  # Anthropic rejects an empty text block.
        message["content"] = [{"type": "text", "text": content}] if isinstance(content, str) else content
        message["content"][-1]["cache_control"] = {"type": "ephemeral"}


def _check_address(spec: ModelSpec) -> None:
    """A mistyped address would otherwise be waited for like a provider that is down."""
    try:
        url = httpx.URL(spec.api_base or "")
        is_usable = not spec.api_base or (url.scheme in ("http", "https") and url.host)
    except httpx.InvalidURL:
        is_usable = False
    if not is_usable:
        raise UsageError(
            f"The `api_base` of `{spec.name}` is not an address.",
            f"In {CONFIG_FILE}, write it whole, such as http://localhost:8000/v1.",
        )
