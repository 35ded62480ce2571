"""One launch of Codex, from its log. Unlike `exec --json`, that shows the skill loaded and text written."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from skillkeeper.agent_logs.codex import item_events
from skillkeeper.agent_logs.events import Called, Loaded, Returned, text_of
from skillkeeper.agent_logs.session import CliFailure, FailureKind, LogRecord, Session, records_in
from skillkeeper.agent_logs.steps import ToolStep

_FAULTS: dict[FailureKind, str] = {
    "too_long": r"context window|context_length_exceeded",
    "cut_off": r"reason: max_output_tokens",
    "refused": r"reason: content_filter|flagged|invalid_prompt",
    "usage_limit": r"usage limit|quota exceeded|out of credits",
    "login": r"status:? 401|(log|sign) in again",
    "rate_limit": r"status:? 429|rate limit",
    "model": r"status:? 404|model.* (is not supported|does not exist)",
}
_CALL_ITEMS = ("custom_tool_call", "function_call", "custom_tool_call_output", "function_call_output")
_COMMAND = re.compile(r'\bcmd"?\s*:\s*("(?:[^"\\]|\\.)*")')


def read_log(log: str, printed: str, workspace: Path, skill_file: Path | None = None) -> Session:
    payloads = [record["payload"] for record in records_in(log) if isinstance(record.get("payload"), dict)]
    told = {record.get("type"): record for record in records_in(printed)}
    counts = [each["info"]["total_token_usage"] for each in _of(payloads, "token_count") if each.get("info")]
    answers = [each.get("last_agent_message") or "" for each in _of(payloads, "task_complete")]
    return Session(
        actions=tuple(_actions(payloads, workspace)),
        answer=answers[-1] if answers else "",
        ending="answered" if answers and "turn.completed" in told else None,
        failure=_failure(told["turn.failed"]["error"]["message"]) if "turn.failed" in told else None,
        loaded_skill=any(_loads(message, skill_file) for message in _of(payloads, "message")),
        input_tokens=counts[-1]["input_tokens"] if counts else 0,
        output_tokens=counts[-1]["output_tokens"] if counts else 0,
    )


def _of(payloads: Sequence[LogRecord], kind: str) -> Iterator[LogRecord]:
    return (payload for payload in payloads if payload.get("type") == kind)


def _loads(message: LogRecord, skill_file: Path | None) -> bool:
    return any(isinstance(event, Loaded) and event.path == str(skill_file) for event in item_events(message))


def _actions(payloads: Sequence[LogRecord], workspace: Path) -> Iterator[ToolStep]:
    """One call can run many commands, so the steps are the items that Codex logs as it completes each."""
    thought, unseen = "", None
    for payload in payloads:
        item = payload.get("item") or {}
        event = next(item_events(payload)) if payload.get("type") in _CALL_ITEMS else None
        if isinstance(event, Called):
            unseen = event
        elif item.get("type") == "AgentMessage":
            thought = text_of(item["content"])
        elif item.get("type") == "CommandExecution":
            yield _command(item, thought, workspace)
            thought, unseen = "", None
        elif item.get("type") == "FileChange":
            yield from _changes(item, thought)
            thought, unseen = "", None
        elif isinstance(event, Returned) and unseen:
            yield _bare_call(unseen, thought, event)
            thought, unseen = "", None


def _command(item: LogRecord, thought: str, workspace: Path) -> ToolStep:
    folder, command = Path(unquote(urlsplit(item["cwd"]).path)), item["command"][-1]
    if folder != workspace:
        command = f"cd {shlex.quote(str(folder))} && {command}"
    said, status = item.get("aggregated_output") or "", item.get("exit_code")
    ended = f"{said.rstrip()}\n[exit status {status}]".lstrip() if status else said
    return ToolStep("shell", {"command": command}, thought, ended, item["status"] != "completed")


def _changes(item: LogRecord, thought: str) -> Iterator[ToolStep]:
    said, failed = (item.get("stdout") or "") + (item.get("stderr") or ""), item["status"] != "completed"
    for path, change in item["changes"].items():
        if change["type"] == "add":
            yield ToolStep("write_file", {"path": path, "content": change["content"]}, thought, said, failed)
        else:
            diff = change.get("unified_diff", "(the file is deleted)")
            yield ToolStep("apply_patch", {"path": path, "diff": diff}, thought, said, failed)


def _bare_call(call: Called, thought: str, result: Returned) -> ToolStep:
    """A call that was refused, is still running, or ran no command leaves no item."""
    given = (
        call.arguments
        if isinstance(call.arguments, str)
        else json.dumps(call.arguments or {}, ensure_ascii=False)
    )
    said, failed = result.text, result.failed
    if found := _COMMAND.search(given):
        with suppress(ValueError):
            return ToolStep("shell", {"command": json.loads(found[1])}, thought, said, failed)
    return ToolStep(call.tool, {"input": given}, thought, said, failed)


def _failure(said: str) -> CliFailure:
    faults = (fault for fault, pattern in _FAULTS.items() if re.search(pattern, said, re.IGNORECASE))
    return CliFailure(next(faults, "other"), said)
