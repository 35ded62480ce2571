"""What can stand in the way of writing a branch, each with its remedy."""

import os
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from skillkeeper.errors import OutsideError, UsageError
from skillkeeper.git.repository import Repository

LOCK_PATIENCE_S = 2.0
"""A git that is running holds a ref's lock for far less."""


def clashing_branch(existing: Iterable[str], wanted: Sequence[str], ignore_case: bool = False) -> str | None:
    """Git keeps branches as files, so `a` and `a/b` cannot both exist. `a/` stands for any name below `a`."""
    for branch in existing:
        name = branch.lower() if ignore_case else branch
        if any(each.startswith(f"{name}/") or name.startswith(f"{each}/") for each in wanted):
            return branch
    return None


def require_free_names(repository: Repository, wanted: Sequence[str]) -> None:
    config = repository.objects.config
    ignore_case = "core.ignorecase" in config and config.get_bool("core.ignorecase")
    if branch := clashing_branch(repository.objects.branches.local, wanted, ignore_case):
        raise UsageError(
            f"The branch `{branch}` is in the way of Skillkeeper's own, so nothing could be recorded.",
            f"Rename it: `git branch -m {branch} my-{branch.replace('/', '-')}`.",
        )


def require_writable(repository: Repository, branch: str) -> None:
    """Moves nothing."""
    common, ref = repository.common_folder, f"refs/heads/{branch}"
    _require_permissions(common, ref)
    _require_no_stale_lock((common / ref).parent)
    _require_not_checked_out(repository, branch)
    tip = repository.commit_of(ref)
    try:
        # From its tip to its tip: git takes the lock, and asks the hooks.
        repository.git("update-ref", ref, tip or "0" * 40, tip or "")
    except OutsideError as error:
        if repository.commit_of(ref) == tip:
            raise UsageError(f"{branch} cannot be written: {error.cause}", error.remedy) from error


def _require_permissions(common: Path, ref: str) -> None:
    """One `sudo git` can leave single folders that are root's."""
    folders = [common / "objects", *(common / "objects").glob("??")]
    for file in (common / ref, common / "logs" / ref):
        folders.append(next(each for each in file.parents if each.is_dir()))
    for folder in folders:
        if not os.access(folder, os.W_OK | os.X_OK):
            raise UsageError(
                f"{folder} is read-only, so nothing could be recorded.",
                "Make the git directory writable, or run in a clone of your own.",
            )


def _require_no_stale_lock(folder: Path) -> None:
    for lock in folder.rglob("*.lock"):
        deadline = time.monotonic() + LOCK_PATIENCE_S
        while _is_fresh(lock) and time.monotonic() < deadline:
            time.sleep(LOCK_PATIENCE_S / 40)
        if lock.exists():
            raise UsageError(
                f"{lock} was left by a git that was stopped, so that branch cannot be written.",
                "If no git is running, delete that file.",
            )


def _is_fresh(lock: Path) -> bool:
    try:
        return time.time() - lock.stat().st_mtime < LOCK_PATIENCE_S
    except FileNotFoundError:
        return False


def _require_not_checked_out(repository: Repository, branch: str) -> None:
    for worktree in os.fsdecode(repository.git("worktree", "list", "--porcelain")).split("\n\n"):
        first, *rest = worktree.split("\n")
        if f"branch refs/heads/{branch}" in rest:
            raise UsageError(
                f"{branch} is checked out in {first.removeprefix('worktree ')}, so it cannot be written.",
                "Run `git switch --detach` there, or `git worktree prune` if that folder is gone.",
            )
