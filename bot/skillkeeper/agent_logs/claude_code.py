"""Claude Code's logs, and the output of `claude -p --output-format stream-json`."""

import re
from collections.abc import Iterator
from typing import Any

from skillkeeper.agent_logs.events import (
    Called,
    Commanded,
    Context,
    ConversationEnded,
    Loaded,
    LogEvent,
    Reasoned,
    Replied,
    Returned,
    Said,
    Stopped,
    text_of,
    texts_in,
)

_BOOKKEEPING = (
    *("system", "summary", "progress", "file-history-snapshot", "queue-operation", "pr-link", "last-prompt"),
    *("ai-title", "custom-title", "agent-name", "permission-mode", "stream_event", "rate_limit_event"),
)
# The client writes these in the user's name.
_INJECTED = re.compile(
    r"\s*(?:<(?:local-command-|bash-|task-notification|ide_|user-prompt-submit-hook|teammate-message)"
    r"|Caveat: The messages below|This session is being continued from)"
)
_REMINDER = re.compile(r"<system-reminder>.*?(?:</system-reminder>|\Z)", re.DOTALL)
_COMMAND = re.compile(r"<command-name>/?([^<]*)</command-name>")
_COMMAND_ARGUMENTS = re.compile(r"<command-args>(.*?)(?:</command-args>|\Z)", re.DOTALL)
_SKILL_BODY = re.compile(r"Base directory for this skill: .*[/\\]([^/\\\n]+)")
_REFUSAL = "The user doesn't want to proceed with this tool use."
_REASON = "the user said:"


def recognises(record: dict[str, Any]) -> bool:
    return record.get("type") in ("user", "assistant", "attachment", "result", *_BOOKKEEPING)


def events(record: dict[str, Any]) -> Iterator[LogEvent]:
    if (kind := record["type"]) in _BOOKKEEPING:
        return
    yield _context(record)
    at = f"{record.get('timestamp', '')} {record.get('uuid', '')}".strip()
    if kind == "assistant" and record["message"].get("model") != "<synthetic>":
        yield from agent_events(record["message"]["content"])
    elif kind == "user" and not record.get("isCompactSummary"):
        found = user_events(record["message"]["content"], at)
        yield from (each for each in found if not (record.get("isMeta") and isinstance(each, Said)))
    elif kind == "attachment" and record["attachment"].get("type") == "queued_command":
        yield from user_events(record["attachment"]["prompt"], at)  # typed while the agent worked
    elif kind == "result" and record.get("is_error"):
        yield Stopped(by_user=False)


def _context(record: dict[str, Any]) -> Context:
    is_side = record.get("isSidechain") or record.get("parent_tool_use_id")
    thread = str(record.get("agentId") or record.get("parent_tool_use_id") or "side") if is_side else ""
    entrypoint, is_stream = record.get("entrypoint"), "session_id" in record and "sessionId" not in record
    unattended = True if is_side or is_stream else str(entrypoint).startswith("sdk") if entrypoint else None
    session = record.get("sessionId") or record.get("session_id") or ""
    return Context(str(session), thread, unattended, str(record.get("cwd", "")))


def agent_events(content: Any) -> Iterator[LogEvent]:
    for block in content if isinstance(content, list) else [content]:
        if isinstance(block, dict) and block.get("type") == "tool_use":
            yield Called(str(block.get("id", "")), str(block["name"]), block.get("input"))
        elif isinstance(block, dict) and block.get("type") == "thinking":
            yield from map(Reasoned, texts_in(block.get("thinking")))
        else:
            yield from map(Replied, texts_in(block))


def user_events(content: Any, at: str) -> Iterator[LogEvent]:
    for block in content if isinstance(content, list) else [content]:
        if isinstance(block, dict) and block.get("type") == "tool_result":
            yield from _result(block, at)
        else:
            for text in texts_in(block):
                yield from _typed(_REMINDER.sub("", text).strip(), at)


def _result(block: dict[str, Any], at: str) -> Iterator[LogEvent]:
    call, text = str(block.get("tool_use_id", "")), text_of(block.get("content"))
    if not text.startswith(_REFUSAL):
        yield Returned(call, text, bool(block.get("is_error")))
        return
    yield Returned(call, "The user refused this call.", True)
    yield Stopped()
    yield from _typed(_REMINDER.sub("", text.partition(_REASON)[2]).strip(), at)


def _typed(text: str, at: str) -> Iterator[LogEvent]:
    if text.startswith("[Request interrupted by user"):
        yield Stopped()
    elif body := _SKILL_BODY.match(text):
        yield Loaded(body[1].strip())
    elif text.startswith("<command-") and (command := _COMMAND.search(text)):
        arguments = "".join(_COMMAND_ARGUMENTS.findall(text)[:1])
        said = Said(f"/{command[1]} {arguments}".strip(), at)
        yield ConversationEnded() if command[1] == "clear" else Commanded(command[1], said)
    elif text.startswith("<local-command-std"):
        yield Commanded()
    elif text and not _INJECTED.match(text):
        yield Said(text, at)
