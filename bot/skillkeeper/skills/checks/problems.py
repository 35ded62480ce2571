"""What a check finds, and how much it matters."""

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Literal, get_args

from skillkeeper.skills.document import line_at
from skillkeeper.skills.layout import SKILL_FILE

Severity = Literal["error", "warning"]
# The most important first: what leaks, then what stops a skill loading, working, being chosen, being kept.
Rule = Literal[
    "secret",
    "unreadable",
    "limit",
    "file-name",
    "name",
    "description",
    "yaml",
    "load-time-syntax",
    "conflict-marker",
    "script-syntax",
    "undefined-name",
    "missing-script",
    "unknown-option",
    "not-executable",
    "unset-variable",
    "home-path",
    "dead-link",
    "dead-path",
    "unclosed-fence",
    "snippet-syntax",
    "missing-skill",
    "script-line-ends",
    "field-type",
    "at-reference",
    "undeclared-tool",
    "hidden-character",
    "evals",
    "description-cut",
    "description-collision",
    "drifted-copy",
    "evals-misplaced",
    "evals-skipped",
    "name-folder",
    "compatibility",
    "nested-fence",
    "length",
]
_IMPORTANCE = {rule: place for place, rule in enumerate(get_args(Rule))}

ADVISORY: frozenset[Rule] = frozenset(
    {
        "limit",
        "evals",
        "description-collision",
        "drifted-copy",
        "evals-misplaced",
        "evals-skipped",
        "name-folder",
        "compatibility",
        "nested-fence",
        "length",
    }
)
"""Housekeeping, as opposed to faults in what the skill tells an agent."""

MOST_IN_A_FILE = 20
"""Of one kind. More would tell nobody anything, and each costs a count of lines."""
_MOST_PLACES = 500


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
    rule: Rule
    severity: Severity
    message: str
    line: int | None = None
    file: str = SKILL_FILE
    """From the skill's folder."""
    cure: AutoFix | None = field(default=None, compare=False, repr=False)

    @property
    def rank(self) -> tuple[bool, int]:
        return self.severity != "error", _IMPORTANCE[self.rule]

    def path_in(self, folder: str) -> str:
        return posixpath.normpath(f"{folder}/{self.file}")


@dataclass(frozen=True)
class SkillReport:
    name: str
    path: str
    description: str
    cases: int
    problems: tuple[Problem, ...]
    queries: int = 0


def gathered(problems: Iterable[Problem]) -> list[Problem]:
    """Of one file's problems, each once, at its first line, with a cure for every place that repeats it."""
    first: dict[str, Problem] = {}
    for problem in islice(problems, _MOST_PLACES):
        kept = first.setdefault(problem.message, problem)
        cure = kept.cure or problem.cure
        if kept is not problem and kept.cure and problem.cure:
            cure = replace(kept.cure, replacements=kept.cure.replacements + problem.cure.replacements)
        first[problem.message] = replace(min(kept, problem, key=lambda each: each.rank), cure=cure)
    return list(first.values())[:MOST_IN_A_FILE]
