"""The assistant's turn, with all that must go back to the provider in the next request."""

from skillkeeper.models.chat import Message
from skillkeeper.models.drafts import without_drafts
from skillkeeper.models.hosted.bodies import tool_call
from skillkeeper.models.hosted.exchange import Exchange
from skillkeeper.records import without_surrogates

# Thinking models refuse a tool result, or think afresh, unless their thoughts come back with it.
_FIELDS = {"role", "content", "tool_calls", "thinking_blocks", "reasoning_content", "reasoning_items"}
_PROVIDER_FIELDS = ("openai_responses_replay", "phase", "thought_signatures")


def message_in(exchange: Exchange) -> Message:
    given = exchange.response.choices[0].message
    message: Message = without_surrogates(given.model_dump(include=_FIELDS, exclude_none=True))
    further = getattr(given, "provider_specific_fields", None) or {}
    if kept := {key: further[key] for key in _PROVIDER_FIELDS if further.get(key)}:
        message["provider_specific_fields"] = kept
    if details := further.get("reasoning_details"):  # OpenRouter's, which it wants where it put them
        message["reasoning_details"] = details
    if "content" in message:
        message["content"] = without_drafts(message["content"])
    if calls := message.pop("tool_calls", None):
        message["tool_calls"] = [tool_call(call) for call in calls]
    return message
