import shutil

import pytest

from skillkeeper.errors import SkillError
from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import CommitSnapshot, WorkingSnapshot
from skillkeeper.history.updates import read_history
from skillkeeper.project.places import places_in
from skillkeeper.skills.discovery import discover
from support.repos import Repo, skill_md


def nested(repo, path, files):
    Repo(repo.path / path).commit(files)


def submodule(repo, path, files):
    nested(repo, path, files)
    repo.git("submodule", "add", f"./{path}", path)
    repo.git("commit", "-qm", "Add a submodule")


def by_each_command(repo):
    """As `check`, `audit`, `eval`, `draft` and `init`; `eval --against`; `log` and `mine`; and the rest."""
    repository = Repository(repo.path)
    head = repository.head()
    return [
        sorted(each.path for each in discover(WorkingSnapshot(repository))),
        sorted(each.path for each in discover(CommitSnapshot(repository, head, with_clones=True))),
        sorted(read_history(repository).ids),
        sorted(each.listed.path for each in places_in(CommitSnapshot(repository, head), repository)),
    ]


def test_every_command_finds_the_same_skills(repo):
    repo.commit({"skills/own/SKILL.md": skill_md("own"), ".gitignore": "ignored/\n"})
    submodule(repo, "skills/sub", {"SKILL.md": skill_md("sub")})
    submodule(repo, "skills/away", {"SKILL.md": skill_md("away")})
    repo.git("submodule", "deinit", "-f", "skills/away")
    repo.git("worktree", "add", "-q", "--detach", "added-by-mistake")
    repo.commit()
    nested(repo, "vendor/theirs", {"skills/b/SKILL.md": skill_md("b")})
    nested(repo, "ignored/c", {"SKILL.md": skill_md("c")})
    nested(repo, ".action", {"action.yml": "name: x", "template/skills/d/SKILL.md": skill_md("d")})
    repo.git("clone", "-q", ".", "again")
    for path in (".claude/worktrees/x", ".worktrees/stale"):
        repo.git("worktree", "add", "-q", "--detach", path)
    shutil.rmtree(repo.path / ".git/worktrees/stale")

    assert by_each_command(repo) == [["skills/own", "skills/sub", "vendor/theirs/skills/b"]] * 4


def test_a_skill_has_its_submodules_files_and_no_ignored_ones(repo):
    repo.commit({"SKILL.md": skill_md("a"), ".gitignore": "node_modules/\n.env\n__pycache__/\n"})
    submodule(repo, "scripts/lib", {"run.sh": "true"})
    repo.write({f"scripts/{name}": "x" for name in (".env", "node_modules/a/SKILL.md", "__pycache__/a.pyc")})
    repo.git("worktree", "add", "-q", "--detach", "scripts/worktree")

    def loaded():
        repository = Repository(repo.path)
        [place] = places_in(CommitSnapshot(repository, repository.head()), repository)
        assert not place.has_uncommitted_changes
        return place.committed, *discover(WorkingSnapshot(repository))

    committed, working = (each.load() for each in loaded())
    assert (
        committed.files
        == working.files
        == {"SKILL.md": skill_md("a").encode(), "scripts/lib/run.sh": b"true"}
    )
    assert committed.links == {"scripts/lib/run.sh"}  # so no edit may touch it
    repo.git("submodule", "deinit", "-f", "scripts/lib")
    for folder in loaded():
        with pytest.raises(SkillError, match="git submodule update"):
            folder.load()
