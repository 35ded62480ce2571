"""Whatever would lose a run's records is found before it spends."""

import os

import pytest

from skillkeeper.errors import UsageError
from skillkeeper.git.remote import PARKED_REF, Address, Remote
from skillkeeper.git.repository import Repository
from skillkeeper.models.budget import Usage
from skillkeeper.state.spend import Spend, usd_this_month
from skillkeeper.state.store import STATE_BRANCH, State

UNSIGNED = (
    'grep -q refs/heads/ || exit 0; echo x >> refusals; echo "Commits must have verified signatures."; exit 1'
)


def opened(path):
    repository = Repository(path)
    return State(repository, "origin"), Remote(
        repository, "origin", Address("https://git.example", "a/b"), ""
    )


def hook(git_folder, name, script):
    (file := git_folder / "hooks" / name).parent.mkdir(exist_ok=True)
    file.write_text(f"#!/bin/sh\n{script}\n")
    file.chmod(0o755)
    return file


@pytest.fixture
def origin(repo, tmp_path):
    repo.commit()
    repo.git("clone", "-q", "--bare", ".", str(tmp_path / "origin"))
    repo.git("remote", "add", "origin", str(tmp_path / "origin"))
    return tmp_path / "origin"


@pytest.mark.parametrize("name", ["skillkeeper", "skillkeeper/skill", "skillkeeper/state/x"])
def test_a_branch_in_the_way_is_named_here_and_on_the_remote(repo, origin, name):
    repo.git("branch", name)
    with pytest.raises(UsageError, match=f"git branch -m {name} "):
        opened(repo.path)[0].probe()

    repo.git("push", "-q", "origin", name)
    repo.git("branch", "-D", name)
    state, remote = opened(repo.path)
    state.bound_for(remote, pushes=False)
    with pytest.raises(UsageError, match=f"`{name}` on origin"):
        state.probe()


def test_a_local_probe_moves_nothing_and_lets_similar_names_be(repo):
    repo.commit()
    repo.git("branch", "skillkeeper-trial")
    repo.git("branch", "skillkeeper/skill/a")
    before = repo.git("for-each-ref")
    opened(repo.path)[0].probe()
    assert repo.git("for-each-ref") == before


def test_a_stale_lock_a_worktree_and_a_read_only_folder_are_named(repo, tmp_path, monkeypatch):
    repo.commit()
    opened(repo.path)[0].add("Spend", Spend(usage=Usage(usd=1)))
    (lock := repo.path / f".git/refs/heads/{STATE_BRANCH}.lock").touch()
    os.utime(lock, (0, 0))
    with pytest.raises(UsageError, match=r"state\.lock .* delete that file"):
        opened(repo.path)[0].probe()

    lock.unlink()
    repo.git("worktree", "add", "-q", str(tmp_path / "look"), STATE_BRANCH)
    with pytest.raises(UsageError, match=r"checked out in .*look"):
        opened(repo.path)[0].probe()

    # Modes do not bind root, as which tests may run.
    monkeypatch.setattr(os, "access", lambda path, mode: path.name != "objects")
    with pytest.raises(UsageError, match="objects is read-only"):
        opened(repo.path)[0].probe()


def test_what_blocks_the_branch_in_mid_run_loses_nothing(repo):
    repo.commit()
    state, _ = opened(repo.path)
    state.probe()
    repo.git("branch", "skillkeeper")
    state.add("Spend", Spend(usage=Usage(usd=1)))
    assert usd_this_month(opened(repo.path)[0]) == 1

    repo.git("branch", "-m", "skillkeeper", "mine")
    opened(repo.path)[0].add("Spend", Spend(usage=Usage(usd=2)))
    assert len(repo.git("ls-tree", "-r", STATE_BRANCH).splitlines()) == 2
    assert repo.git("for-each-ref", "refs/skillkeeper") == ""


def test_a_rule_that_refuses_the_push_is_met_once(repo, origin):
    hook(origin, "pre-receive", UNSIGNED)
    state, remote = opened(repo.path)
    state.bound_for(remote, pushes=True)
    for _ in range(2):
        with pytest.raises(UsageError, match="signed_commits = true"):
            state.probe()
    assert (origin / "refusals").read_text() == "x\n"


def test_the_clones_own_hook_is_named(repo, origin):
    hook(repo.path / ".git", "pre-push", "exit 1")
    state, remote = opened(repo.path)
    with pytest.raises(UsageError, match="pre-push hook"):
        state.probe(remote)


def test_records_whose_push_is_refused_outlive_the_clone_and_are_pushed_later(repo, origin, tmp_path):
    state, remote = opened(repo.path)
    state.probe(remote)
    rule = hook(origin, "pre-receive", UNSIGNED)
    state.add("Spend", Spend(usage=Usage(usd=3)))
    with pytest.raises(UsageError, match="kept on the remote"):
        state.push(remote)
    assert (origin / "refusals").read_text() == "x\n"

    repo.git("clone", "-q", str(origin), str(tmp_path / "next"))
    state, remote = opened(tmp_path / "next")
    remote.fetch("skillkeeper/*")
    state.bound_for(remote, pushes=False)
    assert usd_this_month(state) == 3
    with pytest.raises(UsageError, match="last run could not push"):
        state.probe()

    rule.unlink()
    state.push(remote)
    assert (usd_this_month(opened(origin)[0]), remote.peek(PARKED_REF)) == (3, None)
