"""A skill's environment, and the sandboxes that have it."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from skillkeeper.environments.packages import MissingDependency, Package
from skillkeeper.environments.reach import ancestors, plugin_root
from skillkeeper.environments.repository_files import RepositoryFiles, is_markdown
from skillkeeper.environments.symptoms import lack_behind
from skillkeeper.processes.sandbox import REPOSITORY, SKILL_DIR, WORKSPACE, Mounts, Sandbox
from skillkeeper.processes.sandbox.folders import scratch_folder
from skillkeeper.processes.sandbox.room import DiskQuota
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.layout import prefix_of
from skillkeeper.skills.skill import Skill

__all__ = ["BARE", "Environment", "MissingDependency", "Package"]

_CLIMBS = re.compile(r"""(?<!\.)\.\.[/"']|/\.\.|\.parents?\b|dirname|pardir""")
_TAKEN_AT_THE_ROOT = {
    "bin",
    "sbin",
    "lib",
    "lib64",
    "usr",
    "etc",
    "dev",
    "proc",
    "tmp",
    "opt",
    "node_modules",
}


@dataclass(frozen=True)
class SkillHome:
    """Where the skill lives."""

    folder: SkillFolder
    files: RepositoryFiles


@dataclass(frozen=True)
class Environment:
    """With no arguments, it is the bare sandbox."""

    packages: tuple[Package, ...] = ()
    lacking: tuple[MissingDependency, ...] = ()
    key: str = ""
    """Names the lock: it changes when a package does."""
    programs: tuple[str, ...] = ()
    """The commands that the declared packages and the config put on PATH."""
    surroundings: str = ""
    """Names the content of the files outside the skill that it refers to."""
    mounts: Mounts = field(default_factory=Mounts, repr=False)
    home: SkillHome | None = field(default=None, repr=False, compare=False)

    @contextmanager
    def sandbox(self, skill: Skill, *, markdown: bool = True) -> Iterator[Sandbox]:
        """An empty workspace, and this version of the skill in the place of the committed one."""
        with scratch_folder("skillkeeper-") as scratch:
            (workspace := scratch / "workspace").mkdir()
            (tmp := scratch / "tmp").mkdir()
            mounts = self.mounts_for(skill, markdown)
            self.place(skill, copy := Path(f"{scratch}{mounts.skill_at}"), markdown)
            yield Sandbox(workspace, copy, mounts, tmp, DiskQuota(workspace, tmp))

    def place(self, skill: Skill, folder: Path, markdown: bool = True) -> None:
        files = {path: content for path, content in skill.files.items() if markdown or not is_markdown(path)}
        replace(skill, files=files, executables=skill.executables & files.keys()).copy_to(folder)
        if self.home and skill.others:
            self.home.files.link_into(
                folder, self.home.folder.path, skill.others - skill.files.keys(), markdown
            )

    @cached_property
    def without_the_skill(self) -> "Environment":
        """The same packages and repository, with no file of the skill or of a copy of it."""
        if not self.home:
            return self
        return replace(self, home=replace(self.home, files=self.home.files.without(self.home.folder)))

    def explains(self, output: str) -> MissingDependency | None:
        """What the environment lacks, if that is why a command printed this."""
        return lack_behind(output, self.lacking, self.packages)

    def mounts_for(self, skill: Skill, markdown: bool = True) -> Mounts:
        if not self.home:
            return self.mounts
        path, repository = self.home.folder.path, self.home.files.folder(markdown)
        # A skill in `.claude/skills` is for work on its own repository.
        project = REPOSITORY if path.startswith(".") and path != "." else WORKSPACE
        plugin = _inside(plugin_root(self.home.folder.snapshot, path))
        return replace(
            self.mounts,
            folders={**self.mounts.folders, REPOSITORY: repository},
            skill_at=_inside(path),
            links=_links(skill, path, repository),
            path_variables={
                **self.mounts.path_variables,
                "CLAUDE_PLUGIN_ROOT": plugin,
                "CLAUDE_PROJECT_DIR": project,
            },
        )


BARE = Environment()


def _inside(path: str) -> str:
    return posixpath.normpath(f"{REPOSITORY}/{path}")


def _links(skill: Skill, path: str, repository: Path) -> dict[str, str]:
    """For a skill that climbs out of its folder, `/skill` is a link to its true place.

    Others keep a plain folder, which `find` and `cp -r` take better. A program that shortens
    `/skill/../other` arrives at `/other`, so the neighbours that the skill names are linked there too.
    """
    climbing = [text for text in skill.texts.values() if _CLIMBS.search(text)]
    if not climbing:
        return {}
    links: dict[str, str] = {}
    words = {word for text in climbing for word in re.findall(r"[\w.-]+", text)}
    for above in reversed(list(ancestors(path))):
        names = {entry.name for entry in (repository / above).iterdir()} - _TAKEN_AT_THE_ROOT
        links |= {f"/{name}": _inside(prefix_of(above) + name) for name in sorted(names & words)}
    return {link: target for link, target in links.items() if link not in (WORKSPACE, REPOSITORY)} | {
        SKILL_DIR: _inside(path)
    }
