"""Which of the checkouts inside a working tree are part of its repository. Every command goes by this.

Submodules and clones of other projects are. Linked worktrees, further clones of this project, checkouts of a
GitHub Action, and whatever git ignores are not.
"""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pygit2

from skillkeeper.errors import UsageError
from skillkeeper.git.repository import Repository


class Untracked(NamedTuple):
    files: list[str]
    clones: dict[str, Repository]
    foreign: tuple[str, ...]
    """The checkouts that are left out, each ending in `/`."""


def untracked_in(repository: Repository) -> Untracked:
    @cache
    def stale_worktree(folder: str) -> str:
        """Once its repository has moved or has pruned it, git takes it for an ordinary folder."""
        above = folder and stale_worktree(folder.rpartition("/")[0])
        return above or (f"{folder}/" if folder and _is_linked_worktree(repository.root / folder) else "")

    files, clones, foreign = [], {}, set()
    listed = [] if repository.objects.is_bare else repository.listing("ls-files", "-zo", "--exclude-standard")
    for path in listed:
        if worktree := stale_worktree(path.rpartition("/")[0]):
            foreign.add(worktree)
        elif not path.endswith("/"):
            files.append(path)
        elif (inner := checked_out(repository, path[:-1])) and not _is_foreign(inner, repository):
            clones[path[:-1]] = inner
        else:
            foreign.add(path)
    return Untracked(files, clones, tuple(foreign))


def checked_out(outer: Repository, path: str) -> Repository | None:
    """The repository whose root is at `path`, which no link may lead to."""
    folder = outer.root / path
    if (folder / ".git").exists() and folder.resolve() == outer.root.resolve() / path:
        with suppress(UsageError):
            if (inner := Repository(folder, outer)).root.samefile(folder):
                return inner
    return None


def is_stray(outer: Repository, path: str) -> bool:
    """Of what git lists as a submodule: `git add -A` records any checkout so, though none is declared."""
    if _is_declared(outer, path):
        return False
    inner = checked_out(outer, path)
    return inner is None or _is_linked_worktree(inner.root) or _is_foreign(inner, outer)


def _is_declared(outer: Repository, path: str) -> bool:
    with suppress(OSError, pygit2.GitError):
        entries = pygit2.Config(str(outer.root / ".gitmodules"))
        return any(each.name.endswith(".path") and each.value == path for each in entries)
    return False


def _is_linked_worktree(folder: Path) -> bool:
    with suppress(OSError):
        home = Path((folder / ".git").read_text(errors="replace").removeprefix("gitdir:").strip())
        return home.parent.name == "worktrees" and not (folder / home / "objects").exists()
    return False


def _is_foreign(inner: Repository, outer: Repository) -> bool:
    if _is_same_project(inner, outer):
        return True
    is_action = any((inner.root / name).exists() for name in ("action.yml", "action.yaml"))
    return is_action and not (inner.root / "SKILL.md").exists()


def _is_same_project(inner: Repository, outer: Repository) -> bool:
    def origin(each: Repository) -> str:
        return each.setting("remote.origin.url").removesuffix("/").removesuffix(".git").removesuffix("/.")

    if origin(inner) and origin(inner).rstrip("/") in (origin(outer), str(outer.root)):
        return True
    ours, theirs = outer.commit_of("HEAD"), inner.commit_of("HEAD")
    for objects in (outer.objects, inner.objects):
        with suppress(KeyError, pygit2.GitError):
            if ours and theirs and ours in objects and theirs in objects and objects.merge_base(ours, theirs):
                return True
    return False
