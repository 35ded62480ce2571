"""A provider's JSON, mended where litellm would misread it or throw a paid reply away."""

import json
import uuid
from typing import Any

from skillkeeper.records import without_surrogates

Body = dict[str, Any]

_UNNAMED = "unnamed"
"""No tool has this name, so the agent is told of its mistake like any other."""
_MOST_TOKENS = 20_000_000  # past any model's context
_MOST_USD = 1000


def parsed(text: str) -> Body:
    """Empty unless it is an object. Gemini sends some errors in a list of one."""
    try:
        value = without_surrogates(json.loads(text, strict=False, parse_constant=lambda _: None))
    except (ValueError, RecursionError):
        return {}
    value = value[0] if isinstance(value, list) and value else value
    return value if isinstance(value, dict) else {}


def mended(body: Body) -> Body:
    if "choices" in body:
        choices = [choice | {"message": _chat_message(choice["message"])} for choice in body["choices"][:1]]
        return body | {"choices": choices, "usage": _usage(body, "prompt_tokens", "completion_tokens")}
    if body.get("object") == "response":
        return body | {"output": _output(body["output"] or []), "usage": _usage(body)}
    if body.get("type") == "message":
        content = body.get("content") or []
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        return body | {
            "content": [_named(block) for block in blocks if block.get("text", "") is not None],
            "usage": _usage(body),
        }
    if "candidates" in body:
        counts = dict.fromkeys(("promptTokenCount", "candidatesTokenCount", "totalTokenCount"), 0)
        return body | {"usageMetadata": counts | _counts(body.get("usageMetadata"))}
    return body


def is_refusal(body: Body) -> bool:
    """OpenAI has a field for it in each of its APIs, and litellm reads neither as a finish reason."""
    match body:
        case {"choices": [{"message": {"refusal": refusal}}]}:
            return bool(refusal)
        case {"output": [*_, {"content": [*_, {"type": "refusal"}]}]}:
            return True
    return False


def reported_tokens(body: Body) -> tuple[int, int]:
    usage = _usage(body)
    return (
        usage.get("prompt_tokens") or usage["input_tokens"],
        usage.get("completion_tokens") or usage["output_tokens"],
    )


def reported_usd(body: Body) -> float | None:
    match body.get("usage"):
        case {"is_byok": True, "cost": fee, "cost_details": {"upstream_inference_cost": upstream}}:
            parts = [fee, upstream]  # With your own key at OpenRouter, `cost` is only its fee.
        case {"cost": {"total_cost": cost}} | {"cost": cost}:
            parts = [cost]
        case _:
            return None
    try:
        usd = sum(map(float, parts))
    except (TypeError, ValueError, OverflowError):
        return None
    return usd if 0 <= usd <= _MOST_USD else None


def _usage(body: Body, sent: str = "input_tokens", received: str = "output_tokens") -> Body:
    """A count that is missing or cannot be true becomes 0, for which an estimate stands in."""
    usage = {sent: 0, received: 0} | _counts(body.get("usage"))
    return {"total_tokens": usage[sent] + usage[received]} | usage


def _counts(usage: Any) -> Body:
    given = usage.items() if isinstance(usage, dict) else ()
    return {
        key: _count(value)
        if key.endswith(("_tokens", "TokenCount"))
        else _counts(value)
        if "_details" in key
        else value
        for key, value in given
        if value is not None
    }


def _count(value: Any) -> int:
    try:
        return int(value) if 0 <= int(value) <= _MOST_TOKENS else 0
    except (TypeError, ValueError, OverflowError):
        return 0


def _chat_message(message: Body | None) -> Body:
    message = {**(message or {}), "role": "assistant"}
    content = message.get("content")
    if isinstance(content, list):
        texts = (part if isinstance(part, str) else _text_of(part) for part in content)
        message["content"] = "".join(texts)
    elif content is not None:
        message["content"] = _as_text(content)
    if calls := message.pop("tool_calls", None):
        message["tool_calls"] = [tool_call(call or {}) for call in calls]
    return message


def _text_of(part: Body) -> str:
    return _as_text(part.get("text") or "") if part.get("type", "text") in ("text", "output_text") else ""


def tool_call(call: Body) -> Body:
    """With an id, a name and arguments, each as text, so that it can be answered."""
    function = call["function"] if isinstance(call.get("function"), dict) else {}
    name, arguments = _as_text(function.get("name") or _UNNAMED), _as_text(function.get("arguments") or {})
    identity = _as_text(call.get("id") or uuid.uuid4().hex[:9])
    return call | {"id": identity, "type": "function", "function": {"name": name, "arguments": arguments}}


def _named(item: Body) -> Body:
    is_call = item.get("type") in ("tool_use", "function_call")
    return item | {"name": item.get("name") or _UNNAMED} if is_call else item


def _output(items: list[Body]) -> list[Body]:
    """Commentary belongs with a tool call. litellm would join it to an answer, or take it for the JSON."""
    if any(item.get("type") == "function_call" for item in items):
        return [_named(item) for item in items]
    kept = [item for item in items if item.get("phase") != "commentary"]
    if any(item.get("type") == "message" and item.get("content") for item in kept):
        return kept
    nothing = {"type": "output_text", "text": "", "annotations": []}
    return [
        *kept,
        {"type": "message", "id": "", "role": "assistant", "status": "completed", "content": [nothing]},
    ]


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
