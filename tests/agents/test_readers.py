import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillkeeper.agent_logs.claude_session import read_stream
from skillkeeper.agent_logs.codex_session import read_log
from skillkeeper.agent_logs.steps import ToolStep
from skillkeeper.rollouts.cli_agent import trajectory_of
from support.fake_clis import claude_result, jsonl, said_by

WORKSPACE, DOCUMENT = Path("/scratch/my work"), Path("/scratch/kit/parcels/SKILL.md")
ECHO = "<command-message>candidate:parcels</command-message>\n<command-name>/candidate:parcels</command-name>"


def used(number, tool, given, result, **more):
    return [
        said_by("assistant", [{"type": "tool_use", "id": number, "name": tool, "input": given}]),
        said_by("user", [{"type": "tool_result", "tool_use_id": number, "content": result, **more}]),
    ]


STREAM = jsonl(
    {"type": "system", "subtype": "init", "apiKeySource": "none"},
    said_by("user", ECHO, isReplay=True),
    said_by("assistant", [{"type": "text", "text": "First\u2028a look."}]),
    *used(1, "Bash", {"command": "true", "description": "Nothing"}, "(Bash completed with no output)"),
    *used(2, "Read", {"file_path": f"{WORKSPACE}/a"}, [{"type": "text", "text": "No file."}], is_error=True),
    *used(3, "Edit", {"file_path": "a", "new_string": "b"}, "Edited."),
    claude_result("7 kg"),
)


def logged(*payloads):
    return jsonl(*({"type": "event_msg", "payload": payload} for payload in payloads))


def item(kind, **fields):
    return {"type": "item_completed", "item": {"type": kind, "status": "completed", **fields}}


def loading(path, role="user"):
    text = f"<skill>\n<name>parcels</name>\n<path>{path}</path>\nWeigh.</skill>"
    return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}


LOG = logged(
    loading(DOCUMENT),
    item("AgentMessage", content=[{"type": "Text", "text": "A look."}]),
    {"type": "custom_tool_call", "name": "exec", "input": 'tools.exec_command({cmd: "ls"})'},
    item("CommandExecution", command=["bash", "-c", "ls"], cwd=WORKSPACE.as_uri(), aggregated_output="a"),
    {"type": "custom_tool_call_output", "output": "a"},
    item("CommandExecution", command=["no"], cwd="file:///in", exit_code=127, status="failed"),
    {"type": "custom_tool_call", "name": "exec", "input": 'tools.exec_command({cmd: "echo \\"x\\""})'},
    {"type": "custom_tool_call_output", "output": [{"text": "Script failed"}]},
    item(
        "FileChange",
        changes={"a": {"type": "add", "content": "1"}, "b": {"type": "update", "unified_diff": "+"}},
    ),
    {"type": "token_count", "info": None},
    {"type": "token_count", "info": {"total_token_usage": {"input_tokens": 90, "output_tokens": 9}}},
    {"type": "task_complete", "last_agent_message": "7 kg"},
)


def test_claude_codes_steps_get_the_built_in_agents_names_and_paths():
    session = read_stream(STREAM, "candidate:parcels")
    trajectory = trajectory_of(session, {WORKSPACE: "/workspace"})

    assert [(step.tool, step.arguments, step.status) for step in trajectory.tool_steps] == [
        ("shell", {"command": "true"}, "empty"),
        ("read_file", {"path": "/workspace/a"}, "error"),
        ("Edit", {"path": "a", "new_string": "b"}, "ok"),
    ]
    assert [step.thought for step in trajectory.steps[:2]] == ["First\u2028a look.", ""]
    assert (trajectory.answer, session.loaded_skill) == ("7 kg", True)
    assert (session.input_tokens, session.output_tokens, session.billed_usd) == (1000, 50, None)
    assert (trajectory.input_tokens, trajectory.output_tokens) == (1000, 50)


def test_codexs_steps_include_the_calls_that_it_refused():
    session = read_log(LOG, jsonl({"type": "turn.completed"}), WORKSPACE, DOCUMENT)

    assert session.actions == (
        ToolStep("shell", {"command": "ls"}, "A look.", "a"),
        ToolStep("shell", {"command": "cd /in && no"}, "", "[exit status 127]", failed=True),
        ToolStep("shell", {"command": 'echo "x"'}, "", "Script failed", failed=True),
        ToolStep("write_file", {"path": "a", "content": "1"}),
        ToolStep("apply_patch", {"path": "b", "diff": "+"}),
    )
    assert (session.ending, session.answer, session.loaded_skill) == ("answered", "7 kg", True)
    assert (session.input_tokens, session.output_tokens) == (90, 9)


@pytest.mark.parametrize(
    ("event", "is_loaded"),
    [
        (said_by("user", ECHO.replace("candidate:", ""), isReplay=True), False),
        (said_by("user", f"/candidate:parcels {ECHO}", isReplay=True), False),
        (said_by("assistant", [{"type": "text", "text": ECHO}]), False),
        (said_by("user", [], parent_tool_use_id="forked-command-candidate:parcels"), True),
    ],
)
def test_only_claude_codes_own_record_of_the_candidate_counts_as_loading(event, is_loaded):
    assert read_stream(jsonl(event), "candidate:parcels").loaded_skill == is_loaded


@pytest.mark.parametrize("message", [loading("/home/parcels/SKILL.md"), loading(DOCUMENT, "assistant")])
def test_only_codexs_own_record_of_the_candidate_counts_as_loading(message):
    assert not read_log(logged(message), "", WORKSPACE, DOCUMENT).loaded_skill


@pytest.mark.parametrize(
    ("said", "fault"),
    [
        ("You've hit your usage limit.", "usage_limit"),
        ("exceeded retry limit, last status: 429 Too Many Requests", "rate_limit"),
        ("unexpected status 401 Unauthorized", "login"),
        ("unexpected status 404 Not Found", "model"),
        ("Codex ran out of room in the model's context window.", "too_long"),
        ("Incomplete response returned, reason: max_output_tokens", "cut_off"),
        ("Incomplete response returned, reason: content_filter", "refused"),
        ("stream disconnected, url: http://127.0.0.1:40401", "other"),
    ],
)
def test_codexs_failures_are_told_apart(said, fault):
    printed = json.dumps({"type": "turn.failed", "error": {"message": said}})
    assert read_log("", printed, WORKSPACE).failure.fault == fault


@given(st.integers(0, len(LOG)), st.sampled_from(["", "\n[]\n", '\n{"type": "new", "payload": 1}\n']))
def test_output_cut_anywhere_gives_the_steps_so_far_and_no_answer(length, unknown):
    for read, whole in ((read_stream, STREAM), (lambda text: read_log(text, "", WORKSPACE), LOG)):
        cut = read(whole[: min(length, len(whole) - 2)] + unknown)
        calls = [(action.tool, action.arguments) for action in cut.actions]
        assert calls == [(action.tool, action.arguments) for action in read(whole).actions][: len(calls)]
        assert cut.ending is None
