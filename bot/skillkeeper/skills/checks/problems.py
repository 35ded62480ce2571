"""What a check finds, and how much it matters."""

import posixpath
from dataclasses import dataclass
from typing import Literal, get_args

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
    "script-syntax",
    "missing-script",
    "dead-link",
    "dead-path",
    "script-line-ends",
    "hidden-character",
    "evals",
    "description-cut",
    "description-collision",
    "drifted-copy",
    "evals-misplaced",
    "evals-skipped",
    "name-folder",
    "compatibility",
    "field-type",
    "length",
]
_IMPORTANCE = {rule: place for place, rule in enumerate(get_args(Rule))}

MOST_IN_A_FILE = 20
"""Of one kind. More would tell nobody anything, and each costs a count of lines."""


@dataclass(frozen=True)
class Problem:
    rule: Rule
    severity: Severity
    message: str
    line: int | None = None
    file: str = SKILL_FILE
    """From the skill's folder."""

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
