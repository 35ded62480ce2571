"""Walking commits: the first-parent line, and what a merge brought in."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import pygit2
from pygit2.enums import SortMode

from skillkeeper.errors import UsageError
from skillkeeper.git.repository import Repository


class Commit(NamedTuple):
    id: str
    tree: str
    parents: tuple[str, ...]
    time: int
    message: str


@contextmanager
def reading_history(repository: Repository) -> Iterator[None]:
    """Like git itself, does not hash every object again as it reads it: that is a third of the time."""
    pygit2.settings.enable_strict_hash_verification(False)
    try:
        yield
    except (pygit2.NotFoundError, pygit2.GitError) as error:
        raise UsageError(
            f"The history of {repository.root} is incomplete: {error}.",
            "It is damaged, or a partial clone without trees. Clone it again without --filter.",
        ) from error
    finally:
        pygit2.settings.enable_strict_hash_verification(True)


def is_shallow(repository: Repository) -> bool:
    return repository.objects.is_shallow


def require_whole_history(repository: Repository) -> None:
    if is_shallow(repository):
        raise UsageError(
            f"{repository.root} is a shallow clone, so the start of its history is missing.",
            "Run `git fetch --unshallow` there; in GitHub Actions, check out with `fetch-depth: 0`.",
        )


def read_commit(repository: Repository, commit: str) -> Commit:
    return _record(repository.objects.revparse_single(commit).peel(pygit2.Commit))


def first_parents(repository: Repository, tip: str) -> Iterator[Commit]:
    """Newest first."""
    commit = read_commit(repository, tip)
    yield commit
    while commit.parents:
        commit = read_commit(repository, commit.parents[0])
        yield commit


def merged_commits(repository: Repository, merge: Commit) -> list[Commit]:
    """What the merge added to its first parent, oldest first; nothing for an ordinary commit."""
    if len(merge.parents) < 2:
        return []
    walker = repository.objects.walk(merge.id, SortMode.TOPOLOGICAL | SortMode.REVERSE)
    walker.hide(merge.parents[0])
    return [_record(commit) for commit in walker][:-1]


def _record(commit: pygit2.Commit) -> Commit:
    parents = tuple(map(str, commit.parent_ids))
    message = commit.raw_message.decode(errors="replace")
    return Commit(str(commit.id), str(commit.tree_id), parents, commit.commit_time, message)
