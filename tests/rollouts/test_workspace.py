"""Whatever an agent leaves behind, it is graded whole or not at all, and then removed."""

import os
import tempfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillkeeper.errors import ReplyError
from skillkeeper.processes.sandbox import room
from skillkeeper.rollouts import files
from skillkeeper.rollouts.graders import grade
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.trajectory import Trajectory, answer_step
from skillkeeper.rollouts.workspace import fresh_workspace
from skillkeeper.skills.cases import Assertion, Case
from skillkeeper.skills.skill import no_skill, write_files

SKILL = no_skill("s")
SAYS_OK = (Assertion("file_contains", "ok", "out.txt"), Assertion("command", "grep -q ok out.txt"))
NESTING = """python3 -Sc "import os
for _ in range(3000): os.mkdir('deep'); os.chdir('deep')
open('bottom.txt', 'w').write('found')"
"""


@pytest.fixture
def sandbox(tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    with fresh_workspace(SKILL, Case("1", "Go.", ())) as fresh:
        yield fresh
    assert list(scratch.iterdir()) == []


def graded(sandbox, *assertions):
    done = Trajectory(steps=(answer_step("Done."),), ending="answered")
    return grade(None, Job(SKILL, Case("1", "Go.", assertions)), done, sandbox)


@pytest.mark.parametrize(
    "mess",
    [
        NESTING,
        "mkdir -p a/b; echo found > a/b/bottom.txt; chmod 0 a/b/bottom.txt a/b a . /tmp",
        "echo found > bottom.txt; ln -s a b; ln -s b a; ln -s . here; ln -s / all; mkfifo pipe.txt",
        "echo found > $'\\xff\\n[*].txt'; truncate -s 200M holes{1..9}",
    ],
    ids=["depth", "modes", "links", "names and holes"],
)
def test_a_mess_is_graded_and_removed(sandbox, mess):
    assert sandbox.shell(f"echo ok > out.txt; {mess}").status == 0
    assert graded(sandbox, *SAYS_OK, Assertion("file_contains", "found", "**/*.txt")).passed


@pytest.mark.parametrize(
    "script",
    [
        "echo ok > real; ln -s $PWD/real out.txt",
        "echo ok > /tmp/real; ln -s /tmp/real out.txt",
        "mkdir v2; echo ok > v2/real; ln -s /workspace/v2 latest; ln -s latest/../v2/real out.txt",
    ],
)
def test_a_link_leads_where_it_did_for_the_agent(sandbox, script):
    sandbox.shell(script)
    assert graded(sandbox, *SAYS_OK).passed


def test_so_does_one_made_outside_the_sandbox(sandbox):
    (sandbox.workspace / "real").write_text("ok")
    (sandbox.workspace / "out.txt").symlink_to(sandbox.workspace / "real")
    assert graded(sandbox, *SAYS_OK).passed


def test_a_workspace_replaced_by_a_link_is_empty_and_the_link_is_not_followed(sandbox, tmp_path):
    write_files(tmp_path / "ours", {"out.txt": b"ok"})
    with sandbox.room.in_use():
        sandbox.workspace.rmdir()
        sandbox.workspace.symlink_to(tmp_path / "ours")
    assert graded(sandbox, *SAYS_OK).score == 0
    assert (tmp_path / "ours/out.txt").exists()


def test_a_large_file_is_searched_to_its_end_or_not_at_all(sandbox):
    with (sandbox.workspace / "out.txt").open("wb") as large:
        large.seek(files.MAX_GRADED_BYTES + (1 << 20) - 3)
        large.write(b"secret")
    forbids = Assertion("file_contains", "secret", "out.txt", negated=True)
    assert graded(sandbox, forbids).score == 0
    assert graded(sandbox, Assertion("regex", "secret", "out.txt", True, target="file")).loss == "grader"
    os.truncate(sandbox.workspace / "out.txt", 1 << 40)
    assert graded(sandbox, forbids).loss == "grader"


@pytest.mark.parametrize(
    "script",
    ["head -c 600K /dev/zero | tee a /tmp/b > /dev/null; sleep 50", "mkdir a; touch a/{1..60}; chmod 0 a"],
)
def test_a_command_that_passes_the_limit_is_stopped(sandbox, monkeypatch, script):
    monkeypatch.setattr(room, "MAX_WORKSPACE_BYTES", 1 << 20)
    monkeypatch.setattr(room, "MAX_ENTRIES", 50)
    assert "the workspace is over 1 MiB or 50 files" in sandbox.shell(script).errors


def test_a_sandbox_that_does_not_start_is_not_the_commands_failure(sandbox):
    sandbox.skill.rename(sandbox.skill.with_name("gone"))
    assert graded(sandbox, Assertion("command", "true", negated=True)).loss == "machine"
    with pytest.raises(ReplyError, match="The sandbox failed"):
        sandbox.shell("true")


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    names = ("a.md", ".b", "a/a.md", "a/b/c.txt", "b/a/b", "b/.a/a.md")
    write_files(folder := tmp_path_factory.mktemp("tree"), dict.fromkeys(names, b""))
    return folder


@given(st.lists(st.sampled_from(["a", "b", "*", "**", "*.md", "?", "[ab]"]), min_size=1, max_size=4))
def test_globs_mean_what_they_do_in_pathlib(tree, parts):
    glob = "/".join(parts) + "/*" * (parts[-1] == "**")
    expected = {each.relative_to(tree).as_posix() for each in tree.glob(glob) if each.is_file()}
    assert {each.name for each in files.Listing({"/workspace": tree}).files(glob)} == expected
