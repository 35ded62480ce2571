"""Models behind an API, through litellm."""

import json
import logging
import os
import re
import time
import warnings
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from skillkeeper.config import CONFIG_FILE, ModelSpec
from skillkeeper.errors import OutsideError, ReplyError, UsageError
from skillkeeper.models.chat import Message, Reply, Request, TransientError
from skillkeeper.models.lasting import lasting_objects

# Otherwise the import reads the nearest .env file, and fetches price lists and more from the web.
os.environ["LITELLM_MODE"] = "PRODUCTION"
for _bundled in ("MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "POLICY_TEMPLATES"):
    os.environ.setdefault(f"LITELLM_LOCAL_{_bundled}", "True")
# After each call it builds a log record for callbacks, of which we have none.
os.environ.setdefault("LOGGING_EXECUTOR_MAX_PENDING_TASKS", "0")

with lasting_objects():
    import litellm
    import openai

warnings.filterwarnings("ignore", category=UserWarning, module="pydantic")  # about litellm's own types
litellm.suppress_debug_info = True
logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)

# Thinking models refuse a tool result unless their signed thoughts come back with it.
_MESSAGE_FIELDS = {"role", "content", "tool_calls", "thinking_blocks", "reasoning_content"}
_TRANSIENT_STATUSES = (408, 409, 429)


class HostedBackend:
    def __init__(self, spec: ModelSpec) -> None:
        self._spec = spec
        try:
            self._model, self._provider, *_ = litellm.get_llm_provider(spec.name, api_base=spec.api_base)
        except litellm.BadRequestError as error:
            raise UsageError(
                f"The model `{spec.name}` is not known.",
                f"In {CONFIG_FILE}, write it as <provider>/<model> or local/<hub id or folder>.",
            ) from error
        self._facts = litellm.model_cost.get(spec.name) or litellm.model_cost.get(self._model) or {}
        self._api_key = self._stand_in_key()

    @property
    def native_tools(self) -> bool:
        return not self._facts or bool(self._facts.get("supports_function_calling"))

    def worst_usd(self, input_tokens: int, output_tokens: int) -> float | None:
        if self._spec.usd_per_million:
            per_input, per_output = self._spec.usd_per_million
            return (per_input * input_tokens + per_output * output_tokens) / 1e6
        if "input_cost_per_token" not in self._facts:
            return None
        dearest_input = self._dearest("input_cost_per_token", "cache_creation_input_token_cost")
        return dearest_input * input_tokens + self._dearest("output_cost_per_token") * output_tokens

    def complete(self, request: Request) -> Reply:
        try:
            response = litellm.completion(
                model=self._spec.name,
                api_base=self._spec.api_base,
                api_key=self._api_key,
                messages=self._messages(request),
                tools=list(request.tools) or None,
                temperature=request.temperature,
                max_tokens=min(
                    request.max_tokens, self._facts.get("max_output_tokens") or request.max_tokens
                ),
                timeout=self._spec.timeout_s,
                # litellm's own retries ignore Retry-After.
                num_retries=0,
                max_retries=0,
            )
        except openai.OpenAIError as error:
            raise self._explained(error) from error
        return self._reply(response, request)

    def _stand_in_key(self) -> str | None:
        """Self-hosted endpoints often need no key, but client libraries insist on one."""
        missing = litellm.validate_environment(self._spec.name)["missing_keys"]
        keys = [name for name in missing if name.endswith("_API_KEY")]
        if keys and not self._spec.api_base:
            raise UsageError(f"The model `{self._spec.name}` has no key.", f"Set {' or '.join(keys)}.")
        return "none" if keys else None

    def _dearest(self, *prefixes: str) -> float:
        prices = (price for name, price in self._facts.items() if name.startswith(prefixes))
        return max((price for price in prices if isinstance(price, float)), default=0.0)

    def _messages(self, request: Request) -> list[Message]:
        first, *rest = (dict(message) for message in request.messages)
        if request.schema:
            shape = json.dumps(request.schema, separators=(",", ":"))
            first["content"] += f"\n\nReply with one JSON object and nothing else. Its schema: {shape}"
        messages = [first, *rest]
        if "claude" in self._model:
            # Other providers cache prefixes unasked. Only a conversation has a next turn to cache for.
            for message in (first, *(rest[-1:] if request.tools else ())):
                block = {"type": "text", "text": message["content"], "cache_control": {"type": "ephemeral"}}
                message["content"] = [block]
        return messages

    def _reply(self, response: Any, request: Request) -> Reply:
        if not response.choices:
            raise TransientError("the reply was empty")
        choice = response.choices[0]
        message = choice.message.model_dump(include=_MESSAGE_FIELDS, exclude_none=True)
        # An endpoint that reports no usage must not escape the token cap.
        sent = response.usage.prompt_tokens or len(json.dumps(request.messages)) // 4
        received = response.usage.completion_tokens or len(json.dumps(message)) // 4
        billed = None if self._spec.usd_per_million else response._hidden_params.get("response_cost")
        return Reply(
            message=message,
            input_tokens=sent,
            output_tokens=received,
            usd=billed or self.worst_usd(sent, received),
            truncated=choice.finish_reason == "length",
        )

    def _explained(self, error: Any) -> Exception:
        name, status = self._spec.name, getattr(error, "status_code", 500)
        said = " ".join(re.sub(r"^(?:[\w.]+(?:Error|Exception)(?::| -) )+", "", str(error)).split())[
            :300
        ].rstrip(".")
        if status in _TRANSIENT_STATUSES or status >= 500:
            wait = retry_after(getattr(error, "litellm_response_headers", None) or {})
            return TransientError(said, wait, may_be_billed=isinstance(error, litellm.Timeout))
        if status in (401, 403):
            return UsageError(f"The provider refused the key for `{name}`: {said}.", "Set a valid key.")
        if status == 402:
            return OutsideError(f"The provider wants payment for `{name}`: {said}.", "Add credit.")
        if status == 404 or isinstance(error, litellm.UnsupportedParamsError):
            return UsageError(f"The model `{name}` cannot be used: {said}.", f"Correct it in {CONFIG_FILE}.")
        return ReplyError(f"`{name}` refused a request: {said}.", f"Check its settings in {CONFIG_FILE}.")


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The header holds either seconds or a date."""
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        return max(0.0, float(value))
    with suppress(ValueError):
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    return None
