"""Codex's rollouts, bare items of the Responses API, and the output of `codex exec --json`."""

import re
from collections.abc import Iterator
from typing import Any

from skillkeeper.agent_logs.events import (
    Called,
    Context,
    Loaded,
    LogEvent,
    Replied,
    Returned,
    Said,
    Stopped,
    decoded,
    returned,
    text_of,
    texts_in,
)

_WRAPPERS = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
_SILENT_ITEMS = ("reasoning", "ghost_snapshot", "compaction")
_LIVE = ("thread.", "turn.", "item.")
_SKILL = re.compile(r"\s*<skill>\s*<name>([^<]+)</name>(?:\s*<path>(.*)</path>)?")
# The client writes these in the user's name.
_INJECTED = re.compile(
    r"\s*(?:# AGENTS\.md|</?image\b|<(?:environment_context|user_instructions|INSTRUCTIONS|user_shell_command"
    r"|user_action|subagent_notification|goal_context|codex_internal_context|recommended_plugins)\b)"
)
_AFTER_EDITOR_CONTEXT = "## My request for Codex:"


def recognises(record: dict[str, Any]) -> bool:
    kind = str(record.get("type"))
    is_item = kind in ("message", *_SILENT_ITEMS) or kind.endswith(("_call", "_call_output"))
    return kind in _WRAPPERS or kind.startswith(_LIVE) or is_item


def events(record: dict[str, Any]) -> Iterator[LogEvent]:
    """`event_msg` repeats the items, so only its word of an interruption is taken."""
    kind, at = record["type"], str(record.get("timestamp", ""))
    if kind == "session_meta":
        yield _context(record["payload"])
    elif kind == "response_item":
        yield from item_events(record["payload"], at)
    elif kind == "event_msg" and record["payload"].get("type") == "turn_aborted":
        yield Stopped()
    elif kind.startswith(_LIVE):
        yield from _live(record)
    elif kind not in _WRAPPERS:
        yield from item_events(record, at)


def _context(meta: dict[str, Any]) -> Context:
    source = meta.get("source")
    is_sub_agent = "subagent" in str(source) or meta.get("thread_source") == "subagent"
    is_headless = source in ("exec", "mcp") or str(meta.get("originator")).startswith(
        ("codex_exec", "codex_sdk")
    )
    return Context(str(meta.get("id", "")), "", is_sub_agent or is_headless, str(meta.get("cwd", "")))


def item_events(item: dict[str, Any], at: str = "") -> Iterator[LogEvent]:
    """One item of the Responses API."""
    kind, call = item.get("type", "message"), str(item.get("call_id", ""))
    if kind == "message":
        yield from _message(item["role"], item["content"], at)
    elif kind.endswith("_call"):
        arguments = item.get("arguments") or item.get("input") or item.get("action")
        yield Called(call, str(item.get("name") or kind.removesuffix("_call")), decoded(arguments))
    elif kind.endswith("_output"):
        yield _output(call, item.get("output"))
    elif kind not in _SILENT_ITEMS:
        raise ValueError(kind)


def _message(role: str, content: Any, at: str) -> Iterator[LogEvent]:
    for text in texts_in(content):
        if role == "assistant":
            yield Replied(text)
        elif skill := _SKILL.match(text):
            yield Loaded(skill[1], skill[2] or "")
        elif text.lstrip().startswith("<turn_aborted>"):
            yield Stopped()
        elif role == "user" and not _INJECTED.match(text):
            yield Said(text.rpartition(_AFTER_EDITOR_CONTEXT)[2].strip(), at)


def _output(call: str, output: Any) -> Returned:
    """Older versions wrap a command's output in JSON, with its status."""
    wrapped = decoded(output)
    if isinstance(wrapped, dict) and isinstance(wrapped.get("metadata"), dict):
        return Returned(call, text_of(wrapped.get("output")), bool(wrapped["metadata"].get("exit_code")))
    return returned(call, output)


def _live(record: dict[str, Any]) -> Iterator[LogEvent]:
    yield Context(str(record.get("thread_id", "")), unattended=True)
    item = record["item"] if record["type"] == "item.completed" else {}
    if record["type"] == "turn.failed":
        yield Stopped(by_user=False)
    elif item.get("type") == "agent_message":
        yield Replied(text_of(item["text"]))
    elif item.get("type") in ("command_execution", "file_change", "mcp_tool_call", "web_search"):
        call, failed = str(item.get("id")), bool(item.get("exit_code")) or item.get("status") == "failed"
        arguments = next(filter(None, map(item.get, ("command", "changes", "arguments", "query"))), "")
        yield Called(call, str(item.get("tool") or item["type"]), arguments)
        yield Returned(call, text_of(item.get("aggregated_output")), failed)
