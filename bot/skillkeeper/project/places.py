"""Where each skill is committed: in this repository, or in a submodule or nested one."""

import posixpath
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from skillkeeper.config import Config
from skillkeeper.errors import SkillError
from skillkeeper.git.checkouts import untracked_in
from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import CommitSnapshot, WorkingSnapshot
from skillkeeper.history.updates import read_history
from skillkeeper.skills.discovery import SkillFolder, choose, discover, included
from skillkeeper.skills.layout import SKILL_FILE, is_eval_file, own_files, prefix_of
from skillkeeper.skills.skill import Skill


@dataclass(frozen=True)
class SkillLocation:
    listed: SkillFolder
    """As the user sees it, from the outermost repository."""
    repository: Repository
    committed: SkillFolder | None
    """At the HEAD of `repository`."""

    @property
    def has_uncommitted_changes(self) -> bool:
        """To its own files: a skill's folder can also hold other skills, or a whole repository."""
        if not (folder := self.committed):
            return True
        prefix = prefix_of(folder.path)
        if not (changed := {path for path in self.repository.uncommitted_paths if path.startswith(prefix)}):
            return False
        foreign, text = untracked_in(self.repository).foreign, ""
        with suppress(SkillError):
            text = folder.document.text
        own = (prefix + file for file in own_files(folder.path, {*folder.paths_below, *changed}, text))
        return any(path in changed and not path.startswith(foreign) for path in own)


def places_in(snapshot: CommitSnapshot, repository: Repository) -> list[SkillLocation]:
    """A skill in another repository is taken from that one's HEAD, since its proposal goes there."""
    inner: dict[str, tuple[Repository, dict[str, SkillFolder]]] = {}
    working = WorkingSnapshot(repository, filters=False)
    places = {
        folder.path: SkillLocation(folder, repository, folder)
        for folder in discover(snapshot.without_decrypting())
        if not folder.mount
    }
    for folder in discover(working):
        if folder.path in places:
            continue
        home = working.version_of(prefix_of(folder.path) + SKILL_FILE)
        assert home is not None
        if home.mount not in inner:
            head = home.mount and home.commit
            found = discover(CommitSnapshot(home.repository, head, decrypt=False)) if head else ()
            inner[home.mount] = home.repository, {each.path: each for each in found}
        own, committed = inner[home.mount]
        places[folder.path] = SkillLocation(
            folder, own, committed.get(posixpath.relpath(folder.path, home.mount or "."))
        )
    return list(places.values())


def namesakes(
    skill: Skill, place: SkillLocation, places: Sequence[SkillLocation]
) -> tuple[list[SkillLocation], list[str]]:
    """The identical copies, this one included, with the one to evolve first; and the folders of the rest."""
    beside = [each for each in places if each.repository is place.repository]
    by_path = {each.committed.path: each for each in beside if each.committed}
    others = [each.committed for each in beside if each.committed and each is not place]
    alike = [skill, *_named(skill.name, others)]
    identical = [by_path[each.path] for each in alike if skill.is_copied_by(each)]
    differing = [by_path[each.path].listed.path for each in alike if each.digest != skill.digest]
    return sorted(identical, key=lambda each: precedence(each.listed)), differing


def copies_of(skill: Skill, folders: Iterable[SkillFolder]) -> list[str]:
    """The paths of those that must get the same changes as `skill`, its own included."""
    return [each.path for each in _named(skill.name, folders) if skill.is_copied_by(each)]


def _named(name: str, folders: Iterable[SkillFolder]) -> Iterator[Skill]:
    for folder in folders:
        if folder.name == name:
            with suppress(SkillError):
                yield folder.load()


def precedence(folder: SkillFolder) -> tuple[bool, bool, str]:
    """Of skills with one name, the first has cases, or else lies outside a client's hidden folder."""
    has_cases = False
    with suppress(SkillError):
        has_cases = any(map(is_eval_file, folder.files))
    return not has_cases, folder.path.startswith("."), folder.path


def by_name(folders: Iterable[SkillFolder]) -> dict[str, SkillFolder]:
    firsts: dict[str, SkillFolder] = {}
    for folder in sorted(folders, key=precedence):
        firsts.setdefault(folder.name, folder)
    return firsts


def without_copies(folders: Sequence[SkillFolder]) -> list[SkillFolder]:
    """Of identical copies, the one that `evolve` would take."""
    bearers, firsts = Counter(folder.name for folder in folders), dict[str, str]()
    for folder in sorted(folders, key=precedence):
        key = folder.path
        with suppress(SkillError):  # copies share a name, so the others need not be read
            key = folder.load().digest if bearers[folder.name] > 1 else key
        firsts.setdefault(key, folder.path)
    return [folder for folder in folders if folder.path in firsts.values()]


def places_by_id(
    repository: Repository, config: Config, names: Sequence[str] = ()
) -> dict[str, SkillLocation]:
    """The committed skills that are named, or else all that the config includes."""
    ids = read_history(repository).ids
    places = places_in(CommitSnapshot(repository, repository.head()), repository)
    listed = [place.listed for place in places]
    ours = {
        each.path for each in (choose(listed, names, config) if names else included(listed, config))
    } & ids.keys()
    return {ids[place.listed.path]: place for place in places if place.listed.path in ours}
