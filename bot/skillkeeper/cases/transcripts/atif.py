"""The steps of Harbor's Agent Trajectory Interchange Format."""

from collections.abc import Iterator
from typing import Any

from skillkeeper.cases.transcripts.events import Called, Event, Replied, Said, returned, text_of


def recognises(record: dict[str, Any]) -> bool:
    return record.get("source") in ("system", "user", "agent")


def events(step: dict[str, Any]) -> Iterator[Event]:
    text = text_of(step.get("message"))
    if step["source"] == "user" and text:
        yield Said(text, str(step.get("timestamp") or ""))
    # A continuation starts with copies of steps that its first part holds.
    elif step["source"] == "agent" and not step.get("is_copied_context"):
        yield from _acted(step, text)


def _acted(step: dict[str, Any], text: str) -> Iterator[Event]:
    calls, results = step.get("tool_calls") or [], (step.get("observation") or {}).get("results") or []
    if results and not calls:
        yield Called("", "action", text)  # an agent that writes its commands in its message
    elif text:
        yield Replied(text)
    for call in calls:
        yield Called(str(call.get("tool_call_id", "")), str(call["function_name"]), call.get("arguments"))
    for result in results:
        yield returned(result.get("source_call_id"), result.get("content"))
