"""Copies of one skill, kept for several agents, that no longer say the same."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import zip_longest

from skillkeeper.errors import SkillError
from skillkeeper.skills.checks.collisions import overlap
from skillkeeper.skills.checks.problems import Problem
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.layout import SKILL_FILE, prefix_of

LEAST_SHARED_LINES = 0.5
_REMEDY = "Make one a link, or `exclude` it if it is built."
_CLIENT_FILES = ("agents/",)


def drifted_copies(folders: Sequence[SkillFolder]) -> Iterator[tuple[SkillFolder, Problem]]:
    namesakes = defaultdict(list)
    for folder in folders:
        namesakes[folder.name].append(folder)
    for group in (group for group in namesakes.values() if group[1:]):
        model = _most_usual(group)
        for copy in (each for each in group if each is not model and _is_copy(each, model)):
            with suppress(SkillError):  # past a limit, which is a problem of its own
                if difference := _first_difference(copy, model):
                    message = f"This copy differs from {model.path}. {_REMEDY}"
                    yield copy, Problem("drifted-copy", "warning", message, difference[1], difference[0])


def _most_usual(group: Sequence[SkillFolder]) -> SkillFolder:
    """In a tie, the one that is not in an agent's hidden folder."""
    alike = defaultdict(list)
    for each in sorted(group, key=lambda each: each.path.startswith(".")):
        alike[_placeless(each.document.body, each)].append(each)
    return max(alike.values(), key=len)[0]


def _is_copy(one: SkillFolder, other: SkillFolder) -> bool:
    """Two plugins may each have a `setup` of their own."""
    lines = (frozenset(filter(str.strip, each.document.body.split("\n"))) for each in (one, other))
    return one.document.description == other.document.description or overlap(*lines) >= LEAST_SHARED_LINES


def _first_difference(copy: SkillFolder, model: SkillFolder) -> tuple[str, int | None] | None:
    """Each client has its own fields and files, and each copy names its own folder: those may differ."""
    if copy.document.description != model.document.description:
        return SKILL_FILE, copy.document.line_of("description")
    if line := _differing_line(_placeless(copy.document.body, copy), _placeless(model.document.body, model)):
        return SKILL_FILE, line + copy.document.text.count("\n") - copy.document.body.count("\n")
    ours, theirs = _shared_files(copy), _shared_files(model)
    for file in sorted(ours & theirs):
        if (mine := copy.read(file)) != (other := model.read(file)):
            texts = (
                _placeless(mine.decode(errors="replace"), copy),
                _placeless(other.decode(errors="replace"), model),
            )
            if line := _differing_line(*texts):
                return file, line
    return (min(ours ^ theirs), None) if ours != theirs else None


def _shared_files(folder: SkillFolder) -> set[str]:
    return {file for file in folder.agent_files if file != SKILL_FILE and not file.startswith(_CLIENT_FILES)}


def _placeless(text: str, folder: SkillFolder) -> str:
    text = text.replace("\r\n", "\n").rstrip()
    return text.replace(prefix_of(folder.path), "") if "/" in folder.path else text


def _differing_line(text: str, other: str) -> int | None:
    if text == other:
        return None
    pairs = enumerate(zip_longest(text.split("\n"), other.split("\n")), start=1)
    return min(next(number for number, (one, two) in pairs if one != two), text.count("\n") + 1)
