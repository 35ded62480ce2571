"""The earlier revision that `eval --against` and `review` compare with."""

from skillkeeper.errors import UsageError
from skillkeeper.git.repository import Repository


def commit_named(repository: Repository, ref: str) -> str:
    if not (commit := repository.commit_of(ref)):
        raise UsageError(f"`{ref}` is not a commit here.", "Name a branch, tag or commit, or fetch it.")
    return commit
