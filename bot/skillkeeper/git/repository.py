"""Opening a repository, and running git in it."""

import os
import subprocess
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import pygit2

from skillkeeper.errors import OutsideError, UsageError


class Repository:
    def __init__(self, inside: Path) -> None:
        if not inside.is_dir():
            raise UsageError(f"{inside} is not a folder.", "Give the path of a git checkout.")
        try:
            found = pygit2.discover_repository(inside)
            if found is None:
                raise UsageError(
                    f"{inside.resolve()} is not in a git repository.",
                    "Run `git init` and commit the skills, or name a folder in a checkout (-C names yours).",
                )
            self.objects = pygit2.Repository(found)
        except pygit2.GitError as error:
            raise UsageError(
                f"The repository at {inside.resolve()} cannot be opened: {error}.",
                "It must be yours (or a `safe.directory`), with SHA-1 objects and file-based refs.",
            ) from error
        self.root = Path(self.objects.workdir or self.objects.path)

    def reopen(self) -> None:
        """libgit2 reads where a shallow clone ends only once."""
        self.objects = pygit2.Repository(self.objects.path)

    def head(self) -> str:
        if self.objects.head_is_unborn:
            raise UsageError("The repository has no commits.", "Commit the skills first.")
        return str(self.objects.head.target)

    def commit_of(self, revision: str) -> str | None:
        try:
            return str(self.objects.revparse_single(revision).peel(pygit2.Commit).id)
        except (KeyError, ValueError, pygit2.GitError):
            return None

    @cached_property
    def uncommitted_paths(self) -> list[str]:
        if self.objects.is_bare:
            return []
        listing = os.fsdecode(
            self.git("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        )
        return [line[3:] for line in listing.split("\0") if line]

    def ignores(self, path: str) -> bool:
        return self.objects.path_is_ignored(path)

    def git(self, *arguments: str, env: Mapping[str, str] | None = None) -> bytes:
        """For what libgit2 does badly: remotes, credentials, sparse indexes and partial clones."""
        quiet = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
        done = subprocess.run(
            ["git", "-c", "core.fsmonitor=false", *arguments],
            cwd=self.root,
            env={**os.environ, **quiet, **(env or {})},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        if done.returncode:
            said = " ".join(done.stderr.decode(errors="replace").split())
            raise OutsideError(f"git {arguments[0]} failed: {said}", "Fix what git reports and run again.")
        return done.stdout
