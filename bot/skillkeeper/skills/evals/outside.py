"""Evals kept outside the skills' folders, and whose they are. One pass serves a whole snapshot."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

from skillkeeper.git.snapshots import Snapshot
from skillkeeper.skills.evals.inputs import paths_under
from skillkeeper.skills.evals.sources import EVALS_FOLDER, Source, glance, home_depth, sources_among
from skillkeeper.skills.layout import (
    ROOT,
    SKILL_FILE,
    is_eval_file,
    is_skill_file,
    parent_of,
    prefix_of,
    skill_folders,
)

MOST_SKILLS_TOLD = 5

_NAMING_LINE = re.compile(r"""\b(?:skill_name|input_match)["']?\s*:[ \t]*("(?:\\.|[^"\\\n])*+"|.*)""")
_found: WeakKeyDictionary[Snapshot, Mapping[str, Sequence[Source]]] = WeakKeyDictionary()


def sources_outside(snapshot: Snapshot) -> Mapping[str, Sequence[Source]]:
    """By the skill's folder."""
    if snapshot not in _found:
        by_skill, owners = defaultdict(list), _Owners(snapshot)
        for source in sources_among(snapshot, "", _candidates(snapshot)):
            for skill, as_told in owners.of(source):
                by_skill[skill].append(as_told)
        _found[snapshot] = dict(by_skill)
    return _found[snapshot]


def outside_eval_folders(snapshot: Snapshot) -> list[str]:
    """The folders beyond the skills' own in which a change can change their cases."""
    paths = {source.path for sources in sources_outside(snapshot).values() for source in sources}
    return sorted({"/".join(path.split("/")[: (home_depth(path) or 0) + 1]) for path in paths})


def _candidates(snapshot: Snapshot) -> Iterator[str]:
    holders = {parent_of(path) for path in snapshot.modes if is_skill_file(path)}
    for path in (path for path in snapshot.modes if "eval" in path):
        if (depth := home_depth(path)) is None or (ROOT in holders and path.startswith("evals/")):
            continue
        parts = path.split("/")
        in_a_skill = any("/".join(parts[:end]) in holders for end in range(1, len(parts)))
        if not in_a_skill and (EVALS_FOLDER.fullmatch(parts[depth]) or is_eval_file(path)):
            yield path


@dataclass(frozen=True)
class _Owners:
    snapshot: Snapshot

    @cached_property
    def skills(self) -> list[str]:
        return skill_folders(self.snapshot.modes)

    @cached_property
    def paths(self) -> list[str]:
        return list(self.snapshot.modes)

    @cached_property
    def by_name(self) -> Mapping[str, list[str]]:
        named = defaultdict(list)
        for skill in self.skills:
            named[self._root_name() if skill == ROOT else posixpath.basename(skill)].append(skill)
        return dict(named)

    def of(self, source: Source) -> list[tuple[str, Source]]:
        likely = self._likeliest(source)
        # Copies of one skill share its evals.
        if len(likely) == 1 or (likely and self._are_copies(likely)):
            return [(skill, source) for skill in likely]
        if not source.is_certain:
            return []
        told = likely[:MOST_SKILLS_TOLD] or self._closest(self.skills, source)[:1]
        doubt = f"it could be for any of {len(likely)} skills" if likely else "it names no skill that is here"
        return [(skill, replace(source, doubt=doubt)) for skill in told]

    def _likeliest(self, source: Source) -> list[str]:
        """The skill that it names, else those of its plugin. A plugin's evals never go to another's skill."""
        parts, depth = source.path.split("/"), home_depth(source.path) or 0
        plugin = list(paths_under(self.skills, "/".join([*parts[:depth], "skills"])))
        for name in (*self._names_in(source), *reversed(parts[depth + 1 :])):
            named = self.by_name.get(name, [])
            if named := [skill for skill in named if skill in plugin] if plugin and depth else named:
                return self._closest(named, source)
        is_by_name = not depth and not EVALS_FOLDER.fullmatch(parts[0])
        return [] if is_by_name or (not depth and self._names_in(source) and len(plugin) > 1) else plugin

    def _names_in(self, source: Source) -> list[str]:
        """The last word comes first, as in `plugin:skill`."""
        files = paths_under(self.paths, source.path)
        texts = (glance(self.snapshot, file) or "" for file in files if _may_name_a_skill(file, source))
        lines = (line for text in texts for line in _NAMING_LINE.findall(text))
        return [word for line in lines for word in reversed(re.findall(r"[\w-]+", line))]

    def _closest(self, skills: Sequence[str], source: Source) -> list[str]:
        """`tests/dotnet/x` is for `plugins/dotnet/skills/x` sooner than for another `x`."""
        shared = {skill: len(set(skill.split("/")) & set(source.path.split("/"))) for skill in skills}
        most = max(shared.values(), default=0)
        return [skill for skill in skills if shared[skill] == most]

    def _are_copies(self, skills: Sequence[str]) -> bool:
        texts = (glance(self.snapshot, prefix_of(skill) + SKILL_FILE) for skill in skills)
        first = next(texts)
        return all(text == first for text in texts)

    def _root_name(self) -> str:
        found = re.search(r"""(?m)^name:\s*["']?([\w-]+)""", glance(self.snapshot, SKILL_FILE) or "")
        return found[1] if found else ROOT


def _may_name_a_skill(file: str, source: Source) -> bool:
    return file == source.path or file.removeprefix(source.path).startswith(("/graders/", "/case.y"))
