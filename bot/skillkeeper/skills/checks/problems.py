"""What a check finds, and how much it matters."""

import posixpath
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from skillkeeper.config.rules import RULES
from skillkeeper.records import digest
from skillkeeper.skills.document import line_at
from skillkeeper.skills.layout import SKILL_FILE

Severity = Literal["error", "warning"]
_IMPORTANCE = {name: place for place, name in enumerate(RULES)}

MOST_IN_A_FILE = 20
"""Problems of one rule that are listed. More would tell nobody anything."""
MOST_PLACES = 500
"""Of one rule in a file. Each costs a count of lines."""
_EACH_ITS_OWN = ("secret", "snippet-syntax")
"""The same message on two lines is two things to put right."""
_SAME_IN_ANY_SKILL = ("missing-skill", "description-collision", "secret")
_SAME_IN_ANY_FILE = ("not-executable", "unknown-option", "unset-variable", "home-path", "ignore-comment")


@dataclass(frozen=True)
class TextReplacement:
    """Placed by line and column, which are the same whatever the file's BOM and line endings."""

    line: int
    column: int
    old: str
    new: str

    @classmethod
    def at(cls, text: str, offset: int, old: str, new: str) -> "TextReplacement":
        return cls(line_at(text, offset), offset - text.rfind("\n", 0, offset) - 1, old, new)


@dataclass(frozen=True)
class AutoFix:
    """What is sure to put a problem right. Problems whose cures have one title are repaired together."""

    title: str
    replacements: tuple[TextReplacement, ...] = ()
    """In the problem's file."""
    executable: str | None = None


@dataclass(frozen=True)
class Problem:
    rule: str
    severity: Severity
    message: str
    line: int | None = None
    file: str = SKILL_FILE
    """From the skill's folder."""
    cure: AutoFix | None = field(default=None, compare=False, repr=False)
    subject: str = ""
    """What it is about, if problems with other messages can be about the same: a missing file, or a key."""
    other_lines: tuple[int, ...] = ()
    """Where the file has the same problem again."""

    @property
    def rank(self) -> tuple[bool, int]:
        return self.severity != "error", _IMPORTANCE[self.rule]

    def path_in(self, folder: str) -> str:
        return posixpath.normpath(f"{folder}/{self.file}")

    def cause_in(self, skill_name: str) -> str:
        """The same for problems that are one thing to put right. Copies of a skill have one name."""
        if self.rule in _SAME_IN_ANY_SKILL or self.subject.startswith("../"):
            return digest(self.subject)
        if self.subject or self.rule in ("length", "drifted-copy"):
            return digest(skill_name, self.subject or self.rule)
        return digest(skill_name, self.message, "" if self.rule in _SAME_IN_ANY_FILE else self.file)


@dataclass(frozen=True)
class SkillReport:
    name: str
    path: str
    description: str
    cases: int
    found: tuple[Problem, ...]
    """One for each place, the most important first."""
    queries: int = 0
    ignored: tuple[Problem, ...] = ()
    baselined: tuple[Problem, ...] = ()

    @cached_property
    def problems(self) -> tuple[Problem, ...]:
        return tuple(gathered(self.found))


def gathered(problems: Iterable[Problem]) -> list[Problem]:
    """Each problem of a file once, at its first line, with a cure for every place that repeats it."""
    alike: dict[tuple[object, ...], list[Problem]] = {}
    for each in problems:
        key = each.file, each.rule, each.message, each.line if each.rule in _EACH_ITS_OWN else None
        alike.setdefault(key, []).append(each)
    listed, counts = [], Counter[tuple[str, str]]()
    for places in alike.values():
        first = min(places, key=lambda each: each.rank)
        counts[first.file, first.rule] += first.line is not None
        if counts[first.file, first.rule] <= MOST_IN_A_FILE:
            cures = [each.cure for each in places if each.cure]
            replacements = tuple(replacement for cure in cures for replacement in cure.replacements)
            cure = replace(cures[0], replacements=replacements) if cures else None
            lines = {each.line for each in places if each.line and each.line != first.line}
            listed.append(replace(first, cure=cure, other_lines=tuple(sorted(lines))))
    return listed
