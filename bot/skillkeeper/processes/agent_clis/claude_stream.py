"""Reading what `claude -p --output-format stream-json` prints."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from skillkeeper.processes.agent_clis.session import (
    Action,
    Event,
    Failure,
    Fault,
    Session,
    events_in,
    text_in,
)

_TOOLS = {"Bash": "shell", "Read": "read_file", "Write": "write_file"}
_FAULTS: dict[str, Fault] = {
    "authentication_failed": "login",
    "billing_error": "usage_limit",
    "rate_limit": "rate_limit",
    "model_not_found": "model",
    "max_output_tokens": "cut_off",
}
_STOPS: dict[str, Fault] = {
    "max_tokens": "cut_off",
    "refusal": "refused",
    "model_context_window_exceeded": "too_long",
}
_TOO_LONG = re.compile(r"(?i)prompt is too long|context (window|limit)")
_INPUTS = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


def read_stream(printed: str, command: str = "") -> Session:
    """`command` is the name by which the skill was invoked."""
    events = list(events_in(printed))
    result = _last(events, "result")
    is_cut = result.get("subtype") == "error_max_turns"
    has_failed = not is_cut and bool(result.get("is_error") or result.get("stop_reason") in _STOPS)
    usages = list(result.get("modelUsage", {}).values())
    return Session(
        actions=tuple(_actions(events)),
        answer=result.get("result") or "",
        ending="step_limit" if is_cut else "answered" if result and not has_failed else None,
        failure=_failure(events, result) if has_failed else None,
        loaded_skill=any(_loads(event, command) for event in events),
        input_tokens=sum(usage.get(kind, 0) for usage in usages for kind in _INPUTS),
        output_tokens=sum(usage.get("outputTokens", 0) for usage in usages),
        billed_usd=result.get("total_cost_usd") if _pays_by_key(events) else None,
    )


def _last(events: Sequence[Event], kind: str) -> Event:
    return next((event for event in reversed(events) if event.get("type") == kind), {})


def _pays_by_key(events: Sequence[Event]) -> bool:
    return any(event.get("apiKeySource", "none") != "none" for event in events)


def _loads(event: Event, command: str) -> bool:
    """The CLI echoes a command only once it has expanded it. A skill with `context: fork` starts an agent."""
    if event.get("parent_tool_use_id") == f"forked-command-{command}":
        return True
    echo = text_in(event["message"]["content"]) if event.get("isReplay") else ""
    return echo.startswith("<command-message>") and f"<command-name>/{command}</command-name>" in echo


def _blocks(events: Sequence[Event], kind: str) -> Iterator[dict[str, Any]]:
    for event in events:
        if event.get("type") == kind and isinstance(content := event["message"]["content"], list):
            yield from content


def _actions(events: Sequence[Event]) -> Iterator[Action]:
    results = {block.get("tool_use_id"): block for block in _blocks(events, "user")}
    thought = ""
    for block in _blocks(events, "assistant"):
        if block["type"] == "tool_use":
            result = results.get(block["id"], {})
            tool = _TOOLS.get(block["name"], block["name"])
            said = text_in(result.get("content")).removeprefix("(Bash completed with no output)")
            yield Action(tool, _arguments(tool, block["input"]), thought, said, bool(result.get("is_error")))
            thought = ""
        else:
            thought = block.get("text") or block.get("thinking") or thought


def _arguments(tool: str, given: dict[str, Any]) -> dict[str, Any]:
    if tool == "shell":
        return {"command": given.get("command")}
    return {"path" if name == "file_path" else name: value for name, value in given.items()}


def _failure(events: Sequence[Event], result: Event) -> Failure:
    said = result.get("result") or " ".join(result.get("errors") or ())
    fault = _FAULTS.get(_last(events, "assistant").get("error", ""), "other")
    if fault == "other":
        fault = "too_long" if _TOO_LONG.search(said) else _STOPS.get(result.get("stop_reason") or "", fault)
    # A passing 429 has no time at which it resets.
    resets = _last(events, "rate_limit_event").get("rate_limit_info", {})
    is_used_up = fault == "rate_limit" and resets.get("status") == "rejected" and "resetsAt" in resets
    return Failure("usage_limit" if is_used_up else fault, said)
