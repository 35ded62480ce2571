"""Follows every skill from commit to commit: its creation, changes, moves and deletion."""

import hashlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from skillkeeper.git.trees import LINK, SUBMODULE, Focus, TreeChange, TreeEntry
from skillkeeper.history.blobs import declared_name
from skillkeeper.history.moves import pair_moves
from skillkeeper.history.versions import Versions
from skillkeeper.skills import layout
from skillkeeper.skills.layout import ROOT, SKILL_FILE


@dataclass(frozen=True)
class SkillVersion:
    skill_id: str
    files: Mapping[str, TreeEntry]


@dataclass(frozen=True)
class SkillChange:
    """What one commit did to one skill, before it is classified."""

    skill_id: str
    folder: str
    event: Literal["created", "changed", "deleted"]
    files: Mapping[str, TreeEntry]  # afterwards; for a deletion, before
    changes: tuple[TreeChange, ...] = ()
    moved_from: str | None = None


class Lineage:
    def __init__(self, versions: Versions) -> None:
        self.skills: dict[str, SkillVersion] = {}  # by folder
        self.submodules: dict[str, str] = {}  # the pinned commit, by path
        self._versions = versions
        self._tree: str | None = None
        self._holders: set[str] = set()  # folders with a SKILL.md, fixtures included
        self._linked_from: dict[str, set[str]] = defaultdict(set)
        self._live_ids: set[str] = set()

    def advance(self, tree: str) -> list[SkillChange]:
        anywhere = ROOT in self.skills or self._linked_from
        focus = None if anywhere else Focus(self.skills, SKILL_FILE.encode())
        changes = self._versions.trees.changes(self._tree, tree, focus=focus)
        self._tree = tree
        if not changes:
            return []
        self._note_submodules(changes)
        gone, arrived = self._turnover(changes)
        steps = list(self._replace(gone, arrived))
        steps += self._change(changes, skip=arrived, reshaped=gone | arrived)
        return sorted(steps, key=lambda step: step.folder)

    def _note_submodules(self, changes: list[TreeChange]) -> None:
        for path, _, new in changes:
            if new and new.mode == SUBMODULE:
                self.submodules[path] = new.id
            else:
                self.submodules.pop(path, None)

    def _turnover(self, changes: list[TreeChange]) -> tuple[set[str], set[str]]:
        """The folders that stopped being skills, and those that became skills."""
        flipped = {
            layout.parent_of(path)
            for path, old, new in changes
            if not (old and new) and layout.is_skill_file(path)
        }
        if not flipped:
            return set(), set()
        self._holders ^= flipped
        prefixes = tuple(map(layout.prefix_of, flipped))
        affected = flipped | {folder for folder in self._holders if folder.startswith(prefixes)}
        now = {folder for folder in affected & self._holders if not layout.is_fixture(folder, self._holders)}
        before = affected & self.skills.keys()
        return before - now, now - before

    def _replace(self, gone: set[str], arrived: set[str]) -> Iterator[SkillChange]:
        old = {folder: self.skills.pop(folder) for folder in sorted(gone)}
        new = {folder: self._read(folder) for folder in sorted(arrived)}
        moves = self._moves({folder: version.files for folder, version in old.items()}, new)
        for folder, source in moves.items():
            yield self._update(folder, old.pop(source), new.pop(folder), moved_from=source)
        for folder, version in old.items():
            self._live_ids.remove(version.skill_id)
            yield SkillChange(version.skill_id, folder, "deleted", version.files)
        for folder, files in new.items():
            self.skills[folder] = SkillVersion(self._new_id(folder, files[SKILL_FILE]), files)
            yield SkillChange(self.skills[folder].skill_id, folder, "created", files)

    def _moves(self, *sides: Mapping[str, Mapping[str, TreeEntry]]) -> dict[str, str]:
        if not all(sides):
            return {}
        text = self._versions.blobs.text
        return pair_moves(
            *({folder: text(files[SKILL_FILE]) for folder, files in side.items()} for side in sides)
        )

    def _change(self, changes: list[TreeChange], skip: set[str], reshaped: set[str]) -> Iterator[SkillChange]:
        """`reshaped` folders became or ceased to be skills, which changes what the skill around them owns."""
        owned, reread = defaultdict(list), {self._owner(folder) for folder in reshaped}
        for change in changes:
            owned[self._owner(change.path)].append(change)
            reread.update(self._linked_from.get(change.path, ()))
        for folder in (owned.keys() | reread) - skip:
            if folder in self.skills:
                files = self._read(folder) if folder in reread else self._patched(folder, owned[folder])
                step = _without_handovers(self._update(folder, self.skills[folder], files), owned[folder])
                if step.changes:
                    yield step

    def _owner(self, path: str) -> str:
        """The nearest skill above a path."""
        while path := path.rpartition("/")[0]:
            if path in self.skills:
                return path
        return ROOT

    def _patched(self, folder: str, changes: list[TreeChange]) -> Mapping[str, TreeEntry]:
        """The quick way to the next version, where neither links nor the root's rules come into it."""
        if folder == ROOT or any(new and new.mode == LINK for _, _, new in changes):
            return self._read(folder)
        files = {**self.skills[folder].files, **{path[len(folder) + 1 :]: new for path, _, new in changes}}
        return {path: entry for path, entry in files.items() if entry}

    def _read(self, folder: str) -> Mapping[str, TreeEntry]:
        files, targets = self._versions.of(self._tree, folder)
        for target in targets:
            self._linked_from[target].add(folder)
        return files

    def _update(
        self, folder: str, old: SkillVersion, files: Mapping[str, TreeEntry], moved_from: str | None = None
    ) -> SkillChange:
        self.skills[folder] = SkillVersion(old.skill_id, files)
        paths = sorted({path for path, _ in old.files.items() ^ files.items()})
        changes = tuple(TreeChange(path, old.files.get(path), files.get(path)) for path in paths)
        return SkillChange(old.skill_id, folder, "changed", files, changes, moved_from)

    def _new_id(self, folder: str, skill_md: TreeEntry) -> str:
        # A checkout's own folder name differs between clones, so a root skill goes by its declared name.
        name = (
            declared_name(self._versions.blobs.text(skill_md))
            if folder == ROOT
            else posixpath.basename(folder)
        )
        origin = folder + skill_md.id
        while (made := skill_id(name, origin)) in self._live_ids:  # a skill moved away, and its twin was born
            origin += "+"
        self._live_ids.add(made)
        return made


def _without_handovers(step: SkillChange, committed: list[TreeChange]) -> SkillChange:
    """A file that only changed hands, say because the root's SKILL.md now names it, was not edited."""
    touched = {change.path.removeprefix(layout.prefix_of(step.folder)) for change in committed}
    changes = tuple(
        change for change in step.changes if change.path in touched or (change.old and change.new)
    )
    return replace(step, changes=changes)


def skill_id(name: str, origin: str) -> str:
    """Users store these in branch names and records: the formula must never change."""
    slug = "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:64].rstrip("-") or "skill"
    return f"{slug}-{hashlib.sha256(origin.encode(errors='surrogateescape')).hexdigest()[:6]}"
