"""The steps of Harbor's Agent Trajectory Interchange Format."""

from collections.abc import Iterator
from typing import Any, Literal

from skillkeeper.agent_logs.events import (
    Called,
    LogEvent,
    Reasoned,
    Replied,
    Said,
    returned,
    text_of,
    texts_in,
)
from skillkeeper.agent_logs.steps import ToolStep, tool_steps


def recognises(record: dict[str, Any]) -> bool:
    return record.get("source") in ("system", "user", "agent")


def events(step: dict[str, Any]) -> Iterator[LogEvent]:
    if step["source"] == "user" and (text := text_of(step.get("message"))):
        yield Said(text, str(step.get("timestamp") or ""))
    # A continuation starts with copies of steps that its first part holds.
    elif step["source"] == "agent" and not step.get("is_copied_context"):
        yield from _acted(step)


def steps_and_answer(trajectory: dict[str, Any]) -> tuple[list[ToolStep], str]:
    """Of one whole run. Results lie in their call's own turn, and ids need not differ between turns."""
    turns = [turn for turn in trajectory["steps"] if turn["source"] == "agent"]
    steps = [step for turn in turns if turn.get("tool_calls") for step in tool_steps(_acted(turn))]
    return steps, text_of(turns[-1].get("message"))


def tokens(trajectory: dict[str, Any], side: Literal["prompt", "completion"]) -> int | None:
    """The run's own total, or else the sum over the steps that give a count. None if there is neither."""
    if (total := _count(trajectory.get("final_metrics"), f"total_{side}_tokens")) is not None:
        return total
    counts = (
        _count(step.get("metrics"), f"{side}_tokens")
        for step in trajectory["steps"]
        if step["source"] == "agent"
    )
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def _count(metrics: Any, key: str) -> int | None:
    count = metrics.get(key) if isinstance(metrics, dict) else None
    return count if type(count) is int and count >= 0 else None


def _acted(step: dict[str, Any]) -> Iterator[LogEvent]:
    text = text_of(step.get("message"))
    calls, results = step.get("tool_calls") or [], (step.get("observation") or {}).get("results") or []
    if results and not calls:
        yield Called("", "action", text)  # an agent that writes its commands in its message
    elif text:
        yield Replied(text)
    yield from map(Reasoned, texts_in(step.get("reasoning_content")))
    for call in calls:
        yield Called(str(call.get("tool_call_id", "")), str(call["function_name"]), call.get("arguments"))
    for result in results:
        yield returned(result.get("source_call_id"), result.get("content"))
