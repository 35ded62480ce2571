"""Both sandboxes. On Linux `srt` drives bubblewrap, so its rules are tested here, but Seatbelt is not."""

import os
import shutil
import socket
import sys
import uuid
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillkeeper.errors import ReplyError, UsageError
from skillkeeper.processes.sandbox import bubblewrap, probe_sandbox, watchdog
from skillkeeper.processes.sandbox.aliases import with_aliases, with_real_paths
from skillkeeper.rollouts.tools import perform
from skillkeeper.rollouts.trajectory import Step
from skillkeeper.rollouts.workspace import as_loaded, as_the_skill_says, fresh_workspace
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill
from support.processes import survivors
from support.repos import skill_md

FILES = {
    "SKILL.md": skill_md("a", "Run ${CLAUDE_SKILL_DIR}/run.sh").encode(),
    "run.sh": b"#!/bin/sh\necho ran",
}
SKILL = Skill("a", "a", FILES, executables=frozenset({"run.sh"}))


both = pytest.mark.parametrize("kind", ["bubblewrap", "srt"], indirect=True)
only_srt = pytest.mark.parametrize("kind", ["srt"], indirect=True)


@pytest.fixture
def kind(request, monkeypatch):
    name = getattr(request, "param", "")
    monkeypatch.setenv("SKILLKEEPER_SANDBOX", name)
    monkeypatch.setenv("PATH", f"{Path(__file__).parents[2]}/.tools/node_modules/.bin:{os.environ['PATH']}")
    if name == "bubblewrap" and sys.platform == "darwin":
        pytest.skip("bubblewrap is for Linux")
    needed = ["srt"] if sys.platform == "darwin" else ["srt", "socat", "rg"]
    if name == "srt" and not all(map(shutil.which, needed)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {', '.join(needed)}")
    return name


@pytest.fixture
def sandbox(kind):
    with fresh_workspace(SKILL, Case("1", "Task.", (), files={"in/data.txt": b"given"})) as fresh:
        yield fresh


@pytest.fixture
def fake_srt(tmp_path, monkeypatch):
    """As on a Mac, with this script as the only `srt`."""

    def install(script):
        (programs := tmp_path / "programs").mkdir()
        if script:
            (programs / "srt").write_text(f"#!/bin/sh\n{script}")
            (programs / "srt").chmod(0o755)
        monkeypatch.setenv("PATH", str(programs))
        monkeypatch.delenv("SKILLKEEPER_SANDBOX", raising=False)
        monkeypatch.setattr(sys, "platform", "darwin")

    return install


def use(sandbox, tool, **arguments):
    step = perform(Step(tool=tool, arguments=arguments), sandbox)
    return step.status, step.observation


@both
def test_the_tools_share_a_workspace_and_can_read_the_skill(sandbox):
    name = "out dir/-$(a) 'b'.txt"
    assert use(sandbox, "write_file", path=name, content="é /skill/run.sh\n") == ("ok", f"Wrote {name}")
    assert use(sandbox, "read_file", path=f"/workspace/{name}") == ("ok", "é /skill/run.sh")
    assert use(sandbox, "read_file", path="run.sh")[1].endswith("echo ran")
    command = (
        "cat in/data.txt; /skill/run.sh; python -c 'print(1)'; git init -q && echo $PWD $CLAUDE_SKILL_DIR ~"
    )
    assert use(sandbox, "shell", command=f"{command}; exit 4") == (
        "error",
        "givenran\n1\n/workspace /skill /tmp\n[exit status 4]",
    )


@both
def test_tmp_lasts_for_the_rollout_and_files_name_no_scratch_folder(sandbox):
    use(sandbox, "shell", command="echo /tmp/a > /tmp/a; echo /workspace > $HOME/b")
    assert use(sandbox, "shell", command="cat /tmp/a /tmp/b | tee out") == ("ok", "/tmp/a\n/workspace")
    assert sandbox.files("out")[0].read() == b"/tmp/a\n/workspace\n"


def test_each_kind_of_result_has_its_status(sandbox):
    assert use(sandbox, "shell", command="true")[0] == "empty"
    assert use(sandbox, "shell", command="echo no >&2; exit 4") == ("error", "no\n[exit status 4]")
    assert use(sandbox, "shell", command=["ls"])[0] == "invalid"
    assert use(sandbox, "read_file", path="a\0b")[0] == "invalid"
    assert use(sandbox, "browse")[0] == "invalid"


@both
def test_no_secret_or_file_of_ours_is_visible(sandbox, monkeypatch, tmp_path):
    monkeypatch.setenv("SOME_SETTING", "hunter-two")
    monkeypatch.setenv("HOME", str(tmp_path))
    (private := tmp_path / "private.txt").write_text("hunter-two")
    with fresh_workspace(SKILL, Case("2", "Task.", (), files={"theirs": b"hunter-two"})) as other:
        hidden = f"/{private} /{other.workspace}/theirs /{__file__}"  # a plain /tmp is the rollout's own
        seen = sandbox.run(
            "bash", "-c", f"env; cat /proc/*/environ {hidden}; ln -s /{private} link; cat link"
        )

    assert "PATH=" in seen.output
    assert "hunter-two" not in seen.output


@both
def test_there_is_no_network(sandbox):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        tried = sandbox.run("bash", "-c", f"echo hello > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}")
    assert "refused" in tried.errors or "not permitted" in tried.errors


@both
def test_only_the_workspace_is_written_to(sandbox, tmp_path):
    outside = f"/skill/new /{tmp_path}/new /{sandbox.workspace.parent}/new"
    tried = sandbox.run("bash", "-c", f"touch {outside} new; test -w /usr/bin || test -w / || echo closed")

    assert tried.output == "closed\n"
    written = [*sandbox.workspace.parent.rglob("new"), *tmp_path.rglob("new")]
    assert written == [sandbox.workspace / "new"]


@both
def test_time_output_and_files_are_limited(sandbox):
    flood = sandbox.run("bash", "-c", "ulimit -f; seq -f /skill/%.0f 300000").output
    assert len(flood) < 17_000
    assert flood.startswith("262144\n")
    assert flood.endswith("/skill/300000\n")
    assert "skillkeeper-" not in flood
    word = uuid.uuid4().hex
    assert sandbox.run("bash", "-c", f"(exec -a {word} sleep 60) & sleep 60", timeout_s=1).status is None
    assert survivors(word) == []


@pytest.mark.parametrize("kind", ["bubblewrap"], indirect=True)
def test_bubblewrap_limits_memory(sandbox):
    assert "MemoryError" in sandbox.run("python3", "-c", "bytearray(3 << 30)").errors


@pytest.mark.skipif(os.getuid() != 0, reason="the kernel holds other users to the limit")
@pytest.mark.parametrize("kind", ["bubblewrap"], indirect=True)
def test_bubblewrap_limits_the_processes_of_root(sandbox, monkeypatch):
    monkeypatch.setattr(bubblewrap, "MAX_PROCESSES", 8)
    assert "over 8 processes" in sandbox.shell("for n in {1..9}; do sleep 50 & done; wait").errors


@only_srt
def test_srt_limits_memory(sandbox, monkeypatch):
    monkeypatch.setattr(watchdog, "MAX_MEMORY_BYTES", 200 << 20)
    stopped = sandbox.run("python3", "-c", "import time; held = b'x' * (220 << 20); time.sleep(50)")
    assert stopped.status == 137
    assert "over 200 MiB of memory" in stopped.errors


@only_srt
def test_srt_passes_its_probe(kind):
    probe_sandbox()


NO_SANDBOX = 'exec /bin/bash -c "$4"'


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("", "`srt` is not installed. Install it with `npm"),
        ("echo 'bad settings' >&2; exit 1", "did not run the command: bad settings"),
        ("exit 0", "did not run the command"),
        (
            NO_SANDBOX,
            "read a file outside the workspace, wrote to the skill, reached the network, wrote outside",
        ),
    ],
)
def test_an_srt_that_is_missing_broken_or_open_is_refused(fake_srt, script, cause):
    fake_srt(script)
    with pytest.raises(UsageError, match=cause):
        probe_sandbox()


def test_a_failure_of_srt_is_not_the_commands(sandbox, fake_srt):
    fake_srt("exit 1")
    with pytest.raises(ReplyError):
        sandbox.run("true")


def test_a_command_that_srt_wrongly_calls_a_success_has_failed(sandbox, fake_srt):
    fake_srt('/bin/bash -c "$4"; exit 0')
    assert sandbox.run("false").status == 137


def test_without_a_process_namespace_the_watchdog_ends_what_left_the_group(sandbox, fake_srt, monkeypatch):
    fake_srt(NO_SANDBOX)
    monkeypatch.setattr(watchdog, "MAX_PROCESSES", 8)
    word = uuid.uuid4().hex
    stopped = sandbox.run(
        "bash", "-c", f"set -m; for n in $(seq 9); do (exec -a {word} sleep 50) & done; wait"
    )
    monkeypatch.undo()
    assert "over 8 processes" in stopped.errors
    assert survivors(word) == []


@pytest.mark.parametrize(
    "text", ["docs/skill", "$HOME/workspace", "${A}/skill", "/skills", "</skill>", "/skill.md"]
)
def test_what_only_looks_like_a_mount_point_is_left_alone(text):
    assert with_real_paths(text, Path("/w1"), Path("/s1")) == text


@given(st.lists(st.sampled_from(["/skill", "/workspace", "/", "a", " ", '"', "=", "file://", ".", "\n"])))
def test_text_comes_back_from_the_sandbox_as_it_went_in(pieces):
    workspace, skill, text = Path("/x1/workspace"), Path("/x1/skill"), "".join(pieces)
    aliases = {workspace.parent: "/", workspace: "/workspace", skill: "/skill"}
    assert with_aliases(with_real_paths(text, workspace, skill), aliases) == text


def test_our_mount_point_is_shown_to_the_agent_but_not_to_the_writer():
    assert "Run /skill/run.sh" in as_loaded(SKILL)
    assert as_the_skill_says("sh /skill/run.sh", SKILL) == "sh ${CLAUDE_SKILL_DIR}/run.sh"
