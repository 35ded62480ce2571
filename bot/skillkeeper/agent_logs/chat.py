"""OpenAI-style chat messages, whose content may also be Anthropic's blocks."""

from collections.abc import Iterator
from typing import Any

from skillkeeper.agent_logs.claude_code import agent_events, user_events
from skillkeeper.agent_logs.events import Called, LogEvent, decoded, returned


def recognises(record: dict[str, Any]) -> bool:
    return record.get("role") in ("system", "developer", "user", "assistant", "tool", "function")


def events(message: dict[str, Any]) -> Iterator[LogEvent]:
    role, content = message["role"], message.get("content")
    if role == "user":
        yield from user_events(message["content"], str(message.get("timestamp") or ""))
    elif role == "assistant":
        yield from agent_events(content)
        legacy = [{"function": message["function_call"]}] if message.get("function_call") else []
        for call in message.get("tool_calls") or legacy:
            function = call.get("function", call)
            yield Called(str(call.get("id", "")), str(function["name"]), decoded(function.get("arguments")))
    elif role in ("tool", "function"):
        yield returned(message.get("tool_call_id"), content)
