"""Reading a Codex session log. Unlike `exec --json`, it shows the skill loaded and the text written."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from skillkeeper.processes.agent_clis.session import (
    Action,
    Event,
    Failure,
    Fault,
    Session,
    events_in,
    text_in,
)

_FAULTS: dict[Fault, str] = {
    "too_long": r"context window|context_length_exceeded",
    "cut_off": r"reason: max_output_tokens",
    "refused": r"reason: content_filter|flagged|invalid_prompt",
    "usage_limit": r"usage limit|quota exceeded|out of credits",
    "login": r"status:? 401|(log|sign) in again",
    "rate_limit": r"status:? 429|rate limit",
    "model": r"status:? 404|model.* (is not supported|does not exist)",
}
_COMMAND = re.compile(r'\bcmd"?\s*:\s*("(?:[^"\\]|\\.)*")')


def read_log(log: str, printed: str, workspace: Path, skill_file: Path | None = None) -> Session:
    payloads = [event["payload"] for event in events_in(log) if isinstance(event.get("payload"), dict)]
    told = {event.get("type"): event for event in events_in(printed)}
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


def _of(payloads: Sequence[Event], kind: str) -> Iterator[Event]:
    return (payload for payload in payloads if payload.get("type") == kind)


def _loads(message: Event, skill_file: Path | None) -> bool:
    opening = rf"<skill>\n<name>.*</name>\n<path>{re.escape(str(skill_file))}</path>"
    return message["role"] == "user" and bool(re.match(opening, text_in(message["content"])))


def _actions(payloads: Sequence[Event], workspace: Path) -> Iterator[Action]:
    thought, unseen = "", None
    for payload in payloads:
        kind, item = payload.get("type"), payload.get("item") or {}
        if kind in ("custom_tool_call", "function_call"):
            unseen = payload
        elif item.get("type") == "AgentMessage":
            thought = text_in(item["content"])
        elif item.get("type") == "CommandExecution":
            yield _command(item, thought, workspace)
            thought, unseen = "", None
        elif item.get("type") == "FileChange":
            yield from _changes(item, thought)
            thought, unseen = "", None
        elif kind in ("custom_tool_call_output", "function_call_output") and unseen:
            yield _bare_call(unseen, thought, text_in(payload["output"]))
            thought, unseen = "", None


def _command(item: Event, thought: str, workspace: Path) -> Action:
    folder, command = Path(unquote(urlsplit(item["cwd"]).path)), item["command"][-1]
    if folder != workspace:
        command = f"cd {shlex.quote(str(folder))} && {command}"
    said, status = item.get("aggregated_output") or "", item.get("exit_code")
    ended = f"{said.rstrip()}\n[exit status {status}]".lstrip() if status else said
    return Action("shell", {"command": command}, thought, ended, item["status"] != "completed")


def _changes(item: Event, thought: str) -> Iterator[Action]:
    said, failed = (item.get("stdout") or "") + (item.get("stderr") or ""), item["status"] != "completed"
    for path, change in item["changes"].items():
        if change["type"] == "add":
            yield Action("write_file", {"path": path, "content": change["content"]}, thought, said, failed)
        else:
            diff = change.get("unified_diff", "(the file is deleted)")
            yield Action("apply_patch", {"path": path, "diff": diff}, thought, said, failed)


def _bare_call(call: Event, thought: str, said: str) -> Action:
    """A call that was refused, is still running, or ran no command leaves no item."""
    given = call.get("input") or call.get("arguments") or ""
    failed = bool(re.search(r'^Script failed|"exit_code":[1-9]|exited with code [1-9]', said))
    if found := _COMMAND.search(given):
        with suppress(ValueError):
            return Action("shell", {"command": json.loads(found[1])}, thought, said, failed)
    return Action(call["name"], {"input": given}, thought, said, failed)


def _failure(said: str) -> Failure:
    faults = (fault for fault, pattern in _FAULTS.items() if re.search(pattern, said, re.IGNORECASE))
    return Failure(next(faults, "other"), said)
