"""Which skill an eval outside every skill's folder is for. Where that is in doubt, no skill gets it."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from skillkeeper.git.snapshots import Snapshot
from skillkeeper.skills.discovery import SkillFolder, discover
from skillkeeper.skills.evals.inputs import paths_under
from skillkeeper.skills.evals.sources import TESTS_FOLDER, EvalSource, glance, home_depth
from skillkeeper.skills.layout import ROOT, SKILL_FILE, prefix_of

MOST_SKILLS_TOLD = 5

_SKILL_NAME = re.compile(r"""\bskill_name["']?\s*:\s*["']?([^"',}\r\n]+)""")
_INPUT_MATCH = re.compile(r"\binput_match\s*:(.*)")


@dataclass(frozen=True)
class Owners:
    snapshot: Snapshot

    def of(self, source: EvalSource) -> list[tuple[str, EvalSource]]:
        """Each skill's folder, with the source as that skill is to see it."""
        likely = self._likeliest(source)
        if len(likely) == 1 or (likely and self._are_copies(likely)):
            return [(skill, source) for skill in likely]
        if not source.is_certain:
            return []
        told = likely[:MOST_SKILLS_TOLD] or _closest(self._skills, source)[:1]
        doubt = f"it could be for any of {len(likely)} skills" if likely else "it names no skill that is here"
        return [(skill, replace(source, doubt=doubt)) for skill in told]

    def _likeliest(self, source: EvalSource) -> Sequence[str]:
        """The skill that it names, else those of its plugin. A plugin's evals go to no other's skill."""
        parts = source.path.split("/")
        depth = len(parts) - 1 if (home := home_depth(source.path)) is None else home
        plugin = paths_under(self._skills, "/".join([*parts[:depth], "skills"]))

        def within_reach(skills: Sequence[str]) -> list[str]:
            return _closest(
                [each for each in skills if each in plugin] if plugin and depth else skills, source
            )

        if stated := _SKILL_NAME.search(glance(self.snapshot, source.path) or ""):
            name = stated[1].strip()
            return within_reach(self._by_folder.get(name) or self._by_name.get(name, ()))
        for name in (*self._named_by_graders(source), *reversed(parts[depth + 1 :])):
            if named := within_reach(self._by_folder.get(name, ())):
                return named
        if TESTS_FOLDER.fullmatch(parts[depth]) and len(parts) > depth + 2:
            return []  # `tests/<name>/`, and no skill has the name
        return [ROOT] if not depth and ROOT in self._skills else plugin

    def _named_by_graders(self, source: EvalSource) -> list[str]:
        """The last word comes first, as in `plugin:skill`."""
        files = [
            file
            for name in ("graders", "case.yaml")
            for file in paths_under(self._paths, f"{source.path}/{name}")
        ]
        lines = (line for file in files for line in _INPUT_MATCH.findall(glance(self.snapshot, file) or ""))
        return [word for line in lines for word in reversed(re.findall(r"[\w-]+", line))]

    def _are_copies(self, skills: Sequence[str]) -> bool:
        texts = (glance(self.snapshot, prefix_of(skill) + SKILL_FILE) for skill in skills)
        first = next(texts)
        return all(text == first for text in texts)

    @cached_property
    def _paths(self) -> list[str]:
        return list(self.snapshot.modes)

    @cached_property
    def _folders(self) -> list[SkillFolder]:
        return discover(self.snapshot)

    @cached_property
    def _skills(self) -> list[str]:
        return [folder.path for folder in self._folders]

    @cached_property
    def _by_folder(self) -> Mapping[str, list[str]]:
        """Reads no SKILL.md but the root's."""
        return self._grouped(lambda each: each.name if each.path == ROOT else posixpath.basename(each.path))

    @cached_property
    def _by_name(self) -> Mapping[str, list[str]]:
        return self._grouped(lambda each: each.name)

    def _grouped(self, name_of: Callable[[SkillFolder], str]) -> Mapping[str, list[str]]:
        named = defaultdict(list)
        for folder in self._folders:
            named[name_of(folder)].append(folder.path)
        return dict(named)


def _closest(skills: Sequence[str], source: EvalSource) -> list[str]:
    """`tests/office/x` is for `plugins/office/skills/x` sooner than for another `x`."""
    shared = {skill: len(set(skill.split("/")) & set(source.path.split("/"))) for skill in skills}
    most = max(shared.values(), default=0)
    return [skill for skill in skills if shared[skill] == most]
