"""The repositories: a skill as it stood before its fix, and the fix."""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from skillkeeper.errors import OutsideError, UsageError
from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import WorkingSnapshot
from skillkeeper.skills.discovery import discover
from skillkeeper.skills.skill import Skill

from .dataset import Line

NO_GIT_SETTINGS = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def git(folder: Path, *arguments: str) -> str:
    return _git(folder, arguments, b"").decode(errors="replace")


def _git(folder: Path, arguments: Sequence[str], given: bytes) -> bytes:
    command = ["git", "-C", str(folder), "-c", "core.logAllRefUpdates=false", *arguments]
    env = {"PATH": os.environ["PATH"], **NO_GIT_SETTINGS}
    done = subprocess.run(command, input=given, env=env, capture_output=True)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip()
        raise OutsideError(f"`git {arguments[0]}` failed in {folder}: {said}", "Check the clone.")
    return done.stdout


@dataclass(frozen=True)
class Clones:
    pattern: str
    """A path with `{owner}` and `{name}` in it."""

    def of(self, line: Line) -> Path:
        owner, _, name = line.repo.partition("/")
        path = Path(self.pattern.replace("{owner}", owner).replace("{name}", name))
        if not path.is_dir():
            raise UsageError(f"There is no clone of {line.repo} at {path}.", "Correct --clones.")
        return path.resolve()

    def checkout(self, line: Line) -> AbstractContextManager[Path]:
        return checkout_of(self.of(line), line.parent, line.repo.partition("/")[2])

    def date_of(self, line: Line) -> date:
        seconds = git(self.of(line), "show", "-s", "--format=%ct", line.parent)
        return datetime.fromtimestamp(int(seconds), UTC).date()

    def size_of(self, line: Line) -> int:
        listing = git(self.of(line), "ls-tree", "-rl", line.parent, "--", line.skill_path)
        return sum(int(size) for row in listing.splitlines() if (size := row.split()[3]).isdigit())

    def fix_of(self, line: Line) -> str:
        """The hunks nearest to the fault come first, so that shortening keeps them."""
        diff = git(self.of(line), "diff", line.parent, line.fix_commit, "--", *line.files)
        hunks = []
        for file in re.split(r"^(?=diff --git )", diff, flags=re.MULTILINE):
            head, *parts = re.split(r"^(?=@@ )", file, flags=re.MULTILINE)
            hunks += [head.partition("\n")[0] + "\n" + part for part in parts] or [head]
        signs = [str((line.locator or {}).get(key) or "") for key in ("file", "literal")]
        return "".join(sorted(hunks, key=lambda hunk: [sign not in hunk for sign in signs]))


@contextmanager
def checkout_of(clone: Path, commit: str, name: str) -> Iterator[Path]:
    """Only what the commit reaches is copied, less any file that the clone itself lacks."""
    with TemporaryDirectory(prefix="checkout-") as folder:
        root = Path(folder, name)
        git(Path(folder), "init", "-q", "-b", "main", str(root))
        listed = git(clone, "rev-list", "--objects", "--missing=allow-any", commit)
        pack = _git(clone, ("pack-objects", "-q", "--stdout"), listed.encode())
        _git(root, ("index-pack", "--stdin"), pack)
        git(root, "update-ref", "HEAD", commit)
        git(root, "read-tree", "HEAD")
        held = {row.partition(" ")[0] for row in listed.splitlines()}
        entries = (row.split("\t", 1) for row in git(root, "ls-files", "-sz").split("\0") if row)
        if lacking := [path for about, path in entries if about.split()[1] not in held]:
            git(root, "update-index", "--force-remove", "--", *lacking)
        git(root, "checkout-index", "-au")
        yield root


def skill_in(root: Path, line: Line) -> Skill:
    for folder in discover(WorkingSnapshot(Repository(root))):
        if folder.path == line.skill_path:
            return folder.load()
    raise OutsideError(f"{line.repo} has no skill at {line.skill_path}.", "Check the line.")
