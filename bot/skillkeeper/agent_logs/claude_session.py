"""One launch of Claude Code, from what `claude -p --output-format stream-json` prints."""

import re
from collections.abc import Sequence
from dataclasses import replace

from skillkeeper.agent_logs import claude_code
from skillkeeper.agent_logs.events import Commanded
from skillkeeper.agent_logs.session import CliFailure, FailureKind, LogRecord, Session, records_in
from skillkeeper.agent_logs.steps import ToolStep, tool_steps

_TOOLS = {"Bash": "shell", "Read": "read_file", "Write": "write_file"}
_FAULTS: dict[str, FailureKind] = {
    "authentication_failed": "login",
    "billing_error": "usage_limit",
    "rate_limit": "rate_limit",
    "model_not_found": "model",
    "max_output_tokens": "cut_off",
}
_STOPS: dict[str, FailureKind] = {
    "max_tokens": "cut_off",
    "refusal": "refused",
    "model_context_window_exceeded": "too_long",
}
_TOO_LONG = re.compile(r"(?i)prompt is too long|context (window|limit)")
_INPUTS = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")


def read_stream(printed: str, command: str = "") -> Session:
    """`command` is the name by which the skill was invoked."""
    records = list(records_in(printed))
    result = _last(records, "result")
    is_cut = result.get("subtype") == "error_max_turns"
    has_failed = not is_cut and bool(result.get("is_error") or result.get("stop_reason") in _STOPS)
    usages = list(result.get("modelUsage", {}).values())
    spoken = (record for record in records if record.get("type") in ("user", "assistant"))
    steps = tool_steps(event for record in spoken for event in claude_code.events(record))
    return Session(
        actions=tuple(map(_in_built_in_terms, steps)),
        answer=result.get("result") or "",
        ending="step_limit" if is_cut else "answered" if result and not has_failed else None,
        failure=_failure(records, result) if has_failed else None,
        loaded_skill=any(_loads(record, command) for record in records),
        input_tokens=sum(usage.get(kind, 0) for usage in usages for kind in _INPUTS),
        output_tokens=sum(usage.get("outputTokens", 0) for usage in usages),
        billed_usd=result.get("total_cost_usd") if _pays_by_key(records) else None,
    )


def _last(records: Sequence[LogRecord], kind: str) -> LogRecord:
    return next((record for record in reversed(records) if record.get("type") == kind), {})


def _pays_by_key(records: Sequence[LogRecord]) -> bool:
    return any(record.get("apiKeySource", "none") != "none" for record in records)


def _loads(record: LogRecord, command: str) -> bool:
    """The CLI echoes a command only once it has expanded it. A skill with `context: fork` starts an agent."""
    if record.get("parent_tool_use_id") == f"forked-command-{command}":
        return True
    echoed = claude_code.events(record) if record.get("isReplay") else ()
    return any(isinstance(event, Commanded) and command and event.name == command for event in echoed)


def _in_built_in_terms(step: ToolStep) -> ToolStep:
    tool, given = _TOOLS.get(step.tool, step.tool), step.arguments
    if tool == "shell":
        arguments = {"command": given.get("command")}
    else:
        arguments = {"path" if name == "file_path" else name: value for name, value in given.items()}
    result = step.result.removeprefix("(Bash completed with no output)")
    return replace(step, tool=tool, arguments=arguments, result=result)


def _failure(records: Sequence[LogRecord], result: LogRecord) -> CliFailure:
    said = result.get("result") or " ".join(result.get("errors") or ())
    fault = _FAULTS.get(_last(records, "assistant").get("error", ""), "other")
    if fault == "other":
        fault = "too_long" if _TOO_LONG.search(said) else _STOPS.get(result.get("stop_reason") or "", fault)
    # A passing 429 has no time at which it resets.
    resets = _last(records, "rate_limit_event").get("rate_limit_info", {})
    is_used_up = fault == "rate_limit" and resets.get("status") == "rejected" and "resetsAt" in resets
    return CliFailure("usage_limit" if is_used_up else fault, said)
