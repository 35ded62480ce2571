"""Which parts of a skill a model has still to read, and in what order."""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from skillkeeper.environments.repository_files import CREDENTIALS
from skillkeeper.history.generated import is_build_product
from skillkeeper.records import digest
from skillkeeper.skills.layout import SKILL_FILE, component_of
from skillkeeper.skills.skill import Skill

SITTING = 90_000
"""Characters in one conversation. In a longer one a model misses more, and every turn costs more."""
SITTINGS_A_RUN = 2
PART = SITTING // 2
MAX_DATA = 20_000

_PROSE = (".md", ".mdx", ".txt", ".rst")
_BOILERPLATE = re.compile(r"(?:^|/)(?:licen[cs]e|copying|notice|changelog|\.git)[^/]*$", re.IGNORECASE)
_TESTS = re.compile(r"(?:^|/)(?:tests?|__tests__|fixtures?)/|[._]test\.|(?:^|/)test_")


@dataclass(frozen=True)
class FilePart:
    file: str
    text: str
    line: int
    is_whole: bool

    @cached_property
    def id(self) -> str:
        return digest(self.file, self.text)[:10]


def parts_of(skill: Skill, changed: Sequence[str] = ()) -> list[FilePart]:
    """The most important first. `changed` has the files of the latest updates, where faults are freshest."""
    instructions = skill.texts[SKILL_FILE]

    def importance(file: str) -> tuple[bool, bool, int, bool, bool, int]:
        return (
            file != SKILL_FILE,
            _TESTS.search(file) is not None,
            changed.index(file) if file in changed else len(changed),
            posixpath.basename(file) not in instructions,
            component_of(file) != "scripts",
            len(skill.texts[file]),
        )

    files = sorted((file for file in skill.texts if _is_read(file, skill.texts[file])), key=importance)
    return [part for file in files for part in _split(file, skill.texts[file])]


def without_credentials_files(skill: Skill) -> Skill:
    """A working tree can hold a `.env` that is neither committed nor ignored."""
    return replace(
        skill, files={file: each for file, each in skill.files.items() if not CREDENTIALS.search(file)}
    )


def never_read(skill: Skill) -> list[str]:
    return [
        file
        for file, text in skill.texts.items()
        if not _is_read(file, text) and not _BOILERPLATE.search(file)
    ]


def sittings_for(parts: Sequence[FilePart], read: Collection[str]) -> list[list[FilePart]]:
    sittings: list[list[FilePart]] = [[] for _ in range(SITTINGS_A_RUN)]
    for part in (each for each in parts if each.id not in read):
        has_room = (each for each in sittings if sum(len(it.text) for it in (*each, part)) <= SITTING)
        next(has_room, []).append(part)
    return [each for each in sittings if each]


def sittings_by_run(parts: Sequence[FilePart], read: Collection[str]) -> list[list[list[FilePart]]]:
    """For this run, and for as many more as it takes to read them all."""
    runs, done = [], set(read)
    while sittings := sittings_for(parts, done):
        runs.append(sittings)
        done.update(part.id for each in sittings for part in each)
    return runs


def _is_read(file: str, text: str) -> bool:
    is_data = not file.endswith(_PROSE) and component_of(file) != "scripts" and len(text) > MAX_DATA
    return not (is_data or is_build_product(file) or _BOILERPLATE.search(file) or CREDENTIALS.search(file))


def _split(file: str, text: str) -> Iterator[FilePart]:
    start, line = 0, 1
    while start < len(text):
        end = start + PART
        end = len(text) if end >= len(text) else text.rfind("\n", start, end) + 1 or end
        yield FilePart(file, text[start:end], line, is_whole=len(text) <= PART)
        start, line = end, line + text.count("\n", start, end)
