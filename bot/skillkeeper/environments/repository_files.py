"""A repository's files as an agent may see them, written out once for all of its skills."""

import os
import posixpath
import re
import shutil
import stat
import tempfile
import threading
import weakref
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from functools import cached_property
from pathlib import Path

from skillkeeper.config import CONFIG_FILE, Config
from skillkeeper.environments.reach import ancestors
from skillkeeper.errors import SkillError
from skillkeeper.git.snapshots import Snapshot
from skillkeeper.processes.sandbox.room import EXHAUSTED
from skillkeeper.redaction import redacted
from skillkeeper.skills.checks.secrets import secret_problems
from skillkeeper.skills.discovery import SkillFolder, discover
from skillkeeper.skills.evals.outside import outside_eval_globs
from skillkeeper.skills.layout import (
    ROOT,
    SKILL_FILE,
    TEMPLATE_SUFFIXES,
    is_eval_file,
    prefix_of,
    skill_folders,
)
from skillkeeper.skills.skill import stays_inside

MAX_FILE_BYTES = 16 << 20
MAX_BYTES = 1 << 30

_MARKDOWN = re.compile(rf"(?i)\.(md|mdx|mdc|markdown)({'|'.join(map(re.escape, TEMPLATE_SUFFIXES))})?$")
# The records of earlier eval runs quote the assertions.
_FURTHER_EVALS = re.compile(r"(^|/)(evals-[^/]+/|(eval_metadata|grading)\.json$)")
# They may be in the working tree without being ignored yet.
CREDENTIALS = re.compile(
    r"(^|/)(\.env(rc|\.(?!example|sample|template)[^/]*)?|\.(npm|net|pypi)rc|id_\w+|[^/]*\.(pem|key))$"
)


def is_markdown(path: str) -> bool:
    return _MARKDOWN.search(path) is not None


class RepositoryFiles:
    def __init__(self, snapshot: Snapshot, config: Config) -> None:
        self._snapshot = snapshot
        listed = (posixpath.normpath(path) for paths in config.teacher.references.values() for path in paths)
        self._withheld = {CONFIG_FILE, *(snapshot.target(path) or path for path in listed)}
        self._folders: dict[bool, Path] = {}
        self._present: dict[tuple[Path, frozenset[str]], list[str]] = {}
        self._writing = threading.Lock()
        self._whole: RepositoryFiles | None = None

    @cached_property
    def paths(self) -> list[str]:
        modes = self._snapshot.modes
        skills, globs = set(skill_folders(modes)), outside_eval_globs(self._snapshot)
        withheld, homes = (
            {*self._withheld, *globs},
            tuple(each.removesuffix("**") for each in globs if each.endswith("/**")),
        )

        def is_for_evals(path: str) -> bool:
            # From the skill's folder, since a skill or its plugin may be called `evals`.
            skill = (
                next((each for each in ancestors(path) if each in skills), ROOT)
                if "eval" in path.lower()
                else ROOT
            )
            inner = path.removeprefix(prefix_of(skill))
            return is_eval_file(inner) or (
                skill == ROOT and bool(path.startswith(homes) or _FURTHER_EVALS.search(path))
            )

        return [
            path
            for path in modes
            if path not in withheld
            and stays_inside(path)
            and not is_for_evals(path)
            and not CREDENTIALS.search(path)
        ]

    def without(self, skill: SkillFolder) -> "RepositoryFiles":
        """Leaves out that skill and its copies, and the files that their links lead to."""
        hidden = set()
        for each in (skill, *(each for each in discover(self._snapshot) if _is_same_skill(each, skill))):
            files = [SKILL_FILE]
            with suppress(SkillError):
                files = each.files
            paths = [prefix_of(each.path) + file for file in files]
            hidden |= {*paths, *map(self._snapshot.target, paths)}
        rest = copy(self)
        rest._whole, rest._folders, rest._writing = self, {}, threading.Lock()
        rest.paths = [path for path in self.paths if path not in hidden]
        return rest

    def folder(self, markdown: bool) -> Path:
        with self._writing:
            if markdown not in self._folders:
                folder = Path(tempfile.mkdtemp(prefix="skillkeeper-repository-")).resolve()
                weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
                try:
                    self._write(folder, [path for path in self.paths if markdown or not is_markdown(path)])
                except OSError:
                    shutil.rmtree(folder, ignore_errors=True)
                    raise
                self._folders[markdown] = folder
            return self._folders[markdown]

    def link_into(self, skill: Path, path: str, others: Collection[str], markdown: bool) -> None:
        """Adds what lies in the skill's folder and is not its own: nested skills, or a whole repository."""
        source = self.folder(markdown) / path
        # Looked for once: the cases' own files are among `others`, and every case would look for all of them.
        if (key := (source, frozenset(others))) not in self._present:
            self._present[key] = [file for file in sorted(others) if os.path.lexists(source / file)]
        for file in _with_folders_made(skill, self._present[key]):
            with _skipping_one_file():
                os.link(source / file, skill / file, follow_symlinks=False)

    def _write(self, folder: Path, paths: list[str]) -> None:
        room = MAX_BYTES
        other = self._whole.folder(markdown=True) if self._whole else next(iter(self._folders.values()), None)
        modes, links = self._snapshot.modes, []
        for path in _with_folders_made(folder, paths):
            target = f"{folder}/{path}"
            with suppress(SkillError), _skipping_one_file():
                if stat.S_ISLNK(modes[path]):
                    links.append(path)
                elif other and os.path.lexists(f"{other}/{path}"):
                    os.link(f"{other}/{path}", target)
                elif stat.S_ISREG(modes[path]):
                    content = self._snapshot.read(path, min(MAX_FILE_BYTES, room))
                    mode = 0o755 if modes[path] & stat.S_IXUSR else 0o644
                    with os.fdopen(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                        file.write(_without_secrets(content, path))
                    room -= len(content)
        # Last, so that nothing is written through one.
        for path in links:
            if (leads_to := self._snapshot.followed(path)).partition("/")[0] not in (
                "",
                "..",
            ) and leads_to != path:
                with _skipping_one_file():
                    (folder / path).symlink_to(
                        posixpath.relpath(f"/{leads_to}", posixpath.dirname(f"/{path}"))
                    )
        for skill in skill_folders(modes):
            with _skipping_one_file():
                (folder / skill).mkdir(parents=True, exist_ok=True)


def _is_same_skill(one: SkillFolder, other: SkillFolder) -> bool:
    with suppress(SkillError):
        return one.name == other.name or one.document.text == other.document.text
    return False


def _without_secrets(content: bytes, path: str) -> bytes:
    """What an agent reads reaches its model. The file stays, as a script may need the rest of it."""
    if not any(secret_problems(content, path, "error")):
        return content
    return redacted(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")


@contextmanager
def _skipping_one_file() -> Iterator[None]:
    """A name that cannot be written is left out. A full disk would leave every rollout half a repository."""
    try:
        yield
    except OSError as error:
        if error.errno in EXHAUSTED:
            raise


def _with_folders_made(root: Path, paths: list[str]) -> Iterator[str]:
    made = set()
    for path in paths:
        if (folder := posixpath.dirname(path)) not in made:
            made.add(folder)
            with _skipping_one_file():
                (root / folder).mkdir(parents=True, exist_ok=True)
        yield path
