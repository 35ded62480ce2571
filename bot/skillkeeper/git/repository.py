"""Opening a repository, and running git in it."""

import os
import subprocess
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import pygit2

from skillkeeper.errors import OutsideError, UsageError


class Repository:
    def __init__(self, inside: Path, outer: "Repository | None" = None) -> None:
        self.outermost: Repository = outer.outermost if outer else self
        """The one that a command was run in, which keeps the records of those inside it."""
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
        is_ref = revision.startswith("refs/") and pygit2.reference_is_valid_name(revision)
        try:
            if is_ref and revision not in self.objects.references:
                return None  # libgit2 would go on to try it as a short name of every kind
            return str(self.objects.revparse_single(revision).peel(pygit2.Commit).id)
        except (KeyError, ValueError, pygit2.GitError):
            return None

    @cached_property
    def common_folder(self) -> Path:
        """The git directory that all its worktrees share."""
        return self.root / os.fsdecode(self.git("rev-parse", "--git-common-dir")).removesuffix("\n")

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

    def setting(self, name: str) -> str:
        """Empty if it is not set. Through git, since libgit2 misses what the environment sets."""
        return self._settings.get(name, "")

    def is_off(self, name: str) -> bool:
        return self.setting(name).lower() in ("false", "no", "off", "0")

    @cached_property
    def _settings(self) -> dict[str, str]:
        lines = (line.partition("\n") for line in os.fsdecode(self.git("config", "-z", "--list")).split("\0"))
        return {name: value if has_value else "true" for name, has_value, value in lines}

    def git(
        self,
        *arguments: str,
        env: Mapping[str, str] | None = None,
        settings: Mapping[str, str] | None = None,
        given: bytes = b"",
    ) -> bytes:
        """For what libgit2 does badly: remotes, credentials, sparse indexes and partial clones."""
        quiet = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
        overrides = {"core.fsmonitor": "false", **(settings or {})}
        done = subprocess.run(
            ["git", *(word for each in overrides.items() for word in ("-c", "=".join(each))), *arguments],
            cwd=(env or {}).get("GIT_WORK_TREE", self.root),
            env={**os.environ, **quiet, **(env or {})},
            input=given,
            capture_output=True,
        )
        if done.returncode:
            said = " ".join(done.stderr.decode(errors="replace").split())
            raise OutsideError(f"git {arguments[0]} failed: {said}", "Fix what git reports and run again.")
        return done.stdout

    def listing(self, *arguments: str) -> list[str]:
        """What a command with `-z` prints."""
        return os.fsdecode(self.git(*arguments)).split("\0")[:-1]
