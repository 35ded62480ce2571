"""Where each skill is committed: in this repository, or in a submodule or nested one."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from skillkeeper.config import Config
from skillkeeper.errors import SkillError
from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import CommitSnapshot, WorkingSnapshot
from skillkeeper.history.updates import read_history
from skillkeeper.skills.discovery import SkillFolder, discover, included
from skillkeeper.skills.layout import is_eval_file, prefix_of
from skillkeeper.skills.skill import Skill


@dataclass(frozen=True)
class Place:
    listed: SkillFolder
    """As the user sees it, from the outermost repository."""
    repository: Repository
    committed: SkillFolder | None
    """At the HEAD of `repository`."""

    @property
    def has_uncommitted_changes(self) -> bool:
        folder = prefix_of(self.committed.path) if self.committed else ""
        return any(path.startswith(folder) for path in self.repository.uncommitted_paths)


def places_in(snapshot: CommitSnapshot, repository: Repository) -> list[Place]:
    places = {folder.path: Place(folder, repository, folder) for folder in discover(snapshot)}
    inner: dict[str, tuple[Repository, dict[str, SkillFolder]]] = {}
    for folder in discover(WorkingSnapshot(repository)):
        if folder.path not in places:
            home = Repository(repository.root / folder.path)
            mount = posixpath.relpath(home.root, repository.root)
            if mount not in inner:
                head = home.commit_of("HEAD") if mount != "." else None
                inner[mount] = (
                    home,
                    {each.path: each for each in (discover(CommitSnapshot(home, head)) if head else ())},
                )
            home, committed = inner[mount]
            places[folder.path] = Place(folder, home, committed.get(posixpath.relpath(folder.path, mount)))
    return list(places.values())


def namesakes(skill: Skill, place: Place, places: Sequence[Place]) -> tuple[list[Place], list[str]]:
    """The identical copies, this one included, with the one to evolve first; and the folders of the rest."""
    identical, differing = [], []
    for other in places:
        if other.committed and other.repository is place.repository and other.committed.name == skill.name:
            with suppress(SkillError):
                copy = other.committed.load()
                if copy.digest != skill.digest:
                    differing.append(other.listed.path)
                elif skill.is_copied_by(copy):
                    identical.append(other)
    return sorted(identical, key=lambda each: precedence(each.listed)), differing


def precedence(folder: SkillFolder) -> tuple[bool, bool, str]:
    return not any(map(is_eval_file, folder.files)), folder.path.startswith("."), folder.path


def without_copies(folders: Sequence[SkillFolder]) -> list[SkillFolder]:
    """Of identical copies, the one that `evolve` would take."""
    firsts: dict[str, str] = {}
    for folder in sorted(folders, key=precedence):
        try:
            firsts.setdefault(folder.load().digest, folder.path)
        except SkillError:
            firsts[folder.path] = folder.path
    return [folder for folder in folders if folder.path in firsts.values()]


def places_by_id(repository: Repository, config: Config) -> dict[str, Place]:
    ids = read_history(repository).ids
    places = places_in(CommitSnapshot(repository, repository.head()), repository)
    ours = {each.path for each in included([place.listed for place in places], config)} & ids.keys()
    return {ids[place.listed.path]: place for place in places if place.listed.path in ours}
