"""Finding the skills in a snapshot, and choosing among them."""

import posixpath
import stat
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from difflib import get_close_matches
from fnmatch import fnmatchcase
from functools import cached_property

from skillkeeper.config import CONFIG_FILE, Config
from skillkeeper.errors import SkillError, UsageError
from skillkeeper.git.overlay import Overlay
from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import CommitSnapshot, Snapshot
from skillkeeper.skills.document import MAX_DOCUMENT_BYTES, Document, parse_document
from skillkeeper.skills.layout import (
    SKILL_FILE,
    is_eval_file,
    is_fixture,
    is_misnamed_skill_file,
    is_named,
    is_skill_file,
    own_files,
    parent_of,
    prefix_of,
    skill_folders,
)
from skillkeeper.skills.skill import Skill, stays_inside

MAX_SKILL_BYTES = 64 << 20
MAX_FILES = 10_000
MAX_DEPTH = 32
MAX_SKILLS = 20_000


@dataclass(frozen=True)
class SkillFolder:
    """A skill that has been found. Nothing is read until it is asked for, so a bad one harms no other."""

    snapshot: Snapshot
    path: str
    paths_below: Sequence[str]

    @cached_property
    def document(self) -> Document:
        return parse_document(self.read(SKILL_FILE, MAX_DOCUMENT_BYTES))

    @cached_property
    def name(self) -> str:
        try:
            return self.document.name or posixpath.basename(self.path)
        except SkillError:
            return posixpath.basename(self.path)

    @cached_property
    def mount(self) -> str:
        """Where the submodule or nested repository that holds it is checked out, if one does."""
        return self._mount_of(SKILL_FILE)

    @cached_property
    def files(self) -> list[str]:
        own = own_files(self.path, self.paths_below, self.document.text)
        if len(own) > MAX_FILES:
            raise SkillError(
                f"The skill has over {MAX_FILES:,} files.", "Move some out, or have git ignore them."
            )
        if any(file.count("/") > MAX_DEPTH for file in own):
            raise SkillError(f"The skill's folders are nested over {MAX_DEPTH} deep.", "Flatten them.")
        return [file for file in own if stays_inside(file) and self.snapshot.target(self._from_root(file))]

    @cached_property
    def agent_files(self) -> list[str]:
        """All but the evals. A skill that is too large is refused here, before any of it is read."""
        files = [file for file in self.files if not self._leads_to_evals(file)]
        if sum(self.snapshot.size(self._from_root(file)) for file in files) > MAX_SKILL_BYTES:
            raise SkillError(f"The skill is over {MAX_SKILL_BYTES:,} bytes.", "Move large files out.")
        return files

    def read(self, file: str, max_bytes: int = MAX_SKILL_BYTES) -> bytes:
        return self.snapshot.read(self._from_root(file), max_bytes)

    def load(self) -> Skill:
        if absent := own_files(self.path, self.snapshot.absent, self.document.text):
            raise SkillError(
                f"The skill's submodule {self._from_root(absent[0])} is not checked out.",
                "Run `git submodule update --init --recursive`; in a workflow, set `submodules: recursive`.",
            )
        files = {file: self.read(file) for file in self.agent_files}
        if b"\0" in files.get(SKILL_FILE, b""):
            raise SkillError(f"{SKILL_FILE} holds a NUL byte, so it is not text.", "Remove that byte.")
        modes = {file: self.snapshot.modes[self._from_root(file)] for file in files}
        executables = frozenset(file for file, mode in modes.items() if mode & stat.S_IXUSR)
        # Like a link's target, a submodule's file is beyond what a commit to this skill can change.
        links = frozenset(
            file for file, mode in modes.items() if stat.S_ISLNK(mode) or self._mount_of(file) != self.mount
        )
        others = (
            frozenset(path.removeprefix(prefix_of(self.path)) for path in self.paths_below) - files.keys()
        )
        return Skill(self.name, self.path, files, executables, links, others)

    def holding(self, skill: Skill) -> "SkillFolder":
        """This folder as it would be with an edited version of its skill committed."""
        files = {self._from_root(file): skill.files[file] for file in skill.files.keys() - skill.links}
        overlay = Overlay(self.snapshot, files, {self._from_root(file) for file in skill.executables})
        return SkillFolder(overlay, self.path, sorted({*self.paths_below, *files}))

    def _leads_to_evals(self, file: str) -> bool:
        """A link must not carry the graders to the agent either."""
        path = self._from_root(file)
        target = self.snapshot.target(path) or path
        return is_eval_file(file) or (target != path and is_eval_file(posixpath.relpath(target, self.path)))

    def _mount_of(self, file: str) -> str:
        version = self.snapshot.version_of(self._from_root(file))
        return version.mount if version else ""

    def _from_root(self, file: str) -> str:
        return prefix_of(self.path) + file


def discover(snapshot: Snapshot) -> list[SkillFolder]:
    paths = list(snapshot.modes)

    def below(folder: str) -> list[str]:
        # "0" is the character after "/".
        return (
            paths
            if folder == "."
            else paths[bisect_left(paths, f"{folder}/") : bisect_left(paths, f"{folder}0")]
        )

    if len(folders := skill_folders(paths)) > MAX_SKILLS:
        raise UsageError(f"The repository has over {MAX_SKILLS:,} skills.", "Split it.")
    return [SkillFolder(snapshot, folder, below(folder)) for folder in folders]


def skill_at(repository: Repository, commit: str, path: str) -> Skill | None:
    """None if that commit has no readable skill there."""
    with suppress(SkillError):
        found = discover(CommitSnapshot(repository, commit, decrypt=False))
        return next((folder.load() for folder in found if folder.path == path), None)
    return None


def choose(found: Sequence[SkillFolder], wanted: Sequence[str], config: Config) -> list[SkillFolder]:
    """A skill asked for by name is taken even when the config leaves it out."""
    if not found:
        raise UsageError(
            f"The repository has no folder with a {SKILL_FILE}.",
            "Add one (the name is in capitals), or use -C.",
        )
    if not wanted:
        if not (chosen := included(found, config)):
            raise UsageError(
                f"`include` and `exclude` leave none of the {len(found)} skills.", f"Correct {CONFIG_FILE}."
            )
        return chosen
    paths: set[str] = set()
    for name in wanted:
        named = {each.path for each in found if is_named(each.name, each.path, name)}
        # A folder of skills stands for those in it that the config includes.
        below = prefix_of(posixpath.normpath(name)) if name else "/"
        named = named or {each.path for each in included(found, config) if each.path.startswith(below)}
        paths |= named
        if not named:
            _refuse_lookalike(name, found)
            near = get_close_matches(name, [each.name for each in found], n=1)
            hint = f"Did you mean `{near[0]}`?" if near else "`skillkeeper check --all` lists them."
            raise UsageError(f"There is no skill `{name}`.", hint)
    return [each for each in found if each.path in paths]


def _refuse_lookalike(name: str, found: Sequence[SkillFolder]) -> None:
    """Says why a folder that seems to hold a skill is not taken for one."""
    holders = {each.path for each in found}
    for path in found[0].snapshot.modes:
        folder = parent_of(path)
        if folder in holders or not (is_named(folder, folder, name) or posixpath.normpath(name) == path):
            continue
        if is_skill_file(path) and is_fixture(folder, holders):
            raise UsageError(
                f"{path} is not treated as a skill, because its path marks it as test data, a dependency, "
                "or a template or asset of the skill above it.",
                "If it is a skill, move its folder to one such as `skills/`.",
            )
        if is_misnamed_skill_file(path):
            raise UsageError(
                f"{path} is not treated as a skill, because agents look for exactly {SKILL_FILE}.",
                "Rename it with `git mv`.",
            )


def included(found: Sequence[SkillFolder], config: Config, mount: str = ".") -> list[SkillFolder]:
    """`mount` is where their repository lies in the one that has the config."""
    return [
        each for each in found if is_included(each.name, posixpath.normpath(f"{mount}/{each.path}"), config)
    ]


def is_included(name: str, path: str, config: Config) -> bool:
    is_in = any(matches(name, path, glob) for glob in config.include)
    return is_in and not any(matches(name, path, glob) for glob in config.exclude)


def rank_of(name: str, path: str, config: Config) -> int:
    """The place of its first match in `priority`. Skills that match none come after them all."""
    globs = config.priority
    return next((rank for rank, glob in enumerate(globs) if matches(name, path, glob)), len(globs))


def matches(name: str, path: str, glob: str) -> bool:
    """A glob that names a folder covers everything below it."""
    glob = glob.removeprefix("./").rstrip("/")
    return fnmatchcase(f"{path}/", f"{glob}/*") or fnmatchcase(name, glob)
