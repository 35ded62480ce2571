"""The problems that a repository had when it took up `check`. Only others make `check` or `review` fail.

The file holds hashes and no text of a skill's, so nothing secret can get into it.
"""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, ValidationError

from skillkeeper.config.check import BASELINE_FILE
from skillkeeper.errors import UsageError
from skillkeeper.git.snapshots import Snapshot
from skillkeeper.records import Record, digest
from skillkeeper.skills.checks.contents import text_at
from skillkeeper.skills.checks.problems import Problem, SkillReport

# Sizes, counts, line numbers and suggestions change while the problem stays.
_INCIDENTAL = re.compile(r"(?<![\w./`-])\d[\d,]*+(?![\w/`-]|\.\w)| Did you mean .*")
_HASH_DIGITS = 8
# Their messages do not say what is at fault, so the same message on another line is another problem.
_KNOWN_BY_LINE = (
    *("snippet-syntax", "script-syntax", "load-time-syntax", "yaml", "home-path"),
    *("conflict-marker", "unclosed-fence", "nested-fence"),
)

_Hashes = Annotated[str, Field(pattern=r"^[0-9a-f]+-[0-9a-f]+$")]


class Entry(NamedTuple):
    """One place of one problem."""

    file: str
    rule: str
    message_hash: str
    line_hash: str
    """Of the line's text, and not of its number."""


class Baseline(Record):
    version: Literal[1] = 1
    skills: dict[str, dict[str, dict[str, list[_Hashes]]]]
    """By the skill's folder, the file and the rule."""

    @classmethod
    def load(cls, root: Path) -> Self:
        if not (path := root / BASELINE_FILE).exists():
            return cls(skills={})
        try:
            return cls.model_validate_json(path.read_text(encoding="utf-8-sig"))
        except (UnicodeDecodeError, ValidationError) as error:
            raise UsageError(
                f"{BASELINE_FILE} is not a baseline that this release can read. A merge may have damaged it.",
                "Restore it with git, or delete it and run `skillkeeper check --write-baseline`.",
            ) from error

    def save(self, root: Path) -> None:
        """Sorted, with a line for each entry, so that it diffs and merges well."""
        text = json.dumps({"version": self.version, "skills": self.skills}, indent=2, sort_keys=True)
        (root / BASELINE_FILE).unlink(missing_ok=True)  # a link could lead out of the repository
        (root / BASELINE_FILE).write_text(f"{text}\n", encoding="utf-8", newline="\n")

    def entries_of(self, folder: str) -> Iterator[Entry]:
        for file, rules in self.skills.get(folder, {}).items():
            for rule, hashes in rules.items():
                yield from (Entry(file, rule, *each.split("-")) for each in hashes)

    def count(self, folders: Iterable[str]) -> int:
        return sum(1 for folder in folders for _ in self.entries_of(folder))

    def without(self, folders: Iterable[str]) -> Self:
        gone = set(folders)
        return type(self)(skills={path: files for path, files in self.skills.items() if path not in gone})

    def plus(self, reports: Iterable[SkillReport], snapshot: Snapshot) -> Self:
        """With all that these reports have found, in place of what it had for their skills."""
        skills: dict[str, dict[str, dict[str, list[str]]]] = {}
        for report in reports:
            for entry in sorted(_entries(report.path, report.found, snapshot)):
                rules = skills.setdefault(report.path, {}).setdefault(entry.file, {})
                rules.setdefault(entry.rule, []).append(f"{entry.message_hash}-{entry.line_hash}")
        return type(self)(skills=self.skills | skills)

    def applied_to(self, report: SkillReport, snapshot: Snapshot) -> SkillReport:
        """Each entry excuses one place, so a second fault like an old one is new."""
        if not (left := Counter(self.entries_of(report.path))):
            return report
        new = dict(enumerate(_entries(report.path, report.found, snapshot)))
        for likeness in _LIKENESSES:
            alike = defaultdict(list)
            for entry in left.elements():
                alike[likeness(entry)].append(entry)
            for place, entry in list(new.items()):
                if olds := alike[likeness(entry)]:
                    left[olds.pop()] -= 1
                    del new[place]
        return replace(
            report,
            found=tuple(report.found[place] for place in new),
            baselined=tuple(each for place, each in enumerate(report.found) if place not in new),
        )


# The closest match first. An old problem stays old if its line is edited, as long as it says the same.
_LIKENESSES: tuple[Callable[[Entry], Entry], ...] = (
    lambda entry: entry,
    lambda entry: entry._replace(line_hash=""),
)


def _entries(folder: str, problems: Sequence[Problem], snapshot: Snapshot) -> Iterator[Entry]:
    lines_of = cache(lambda path: text_at(snapshot, path).split("\n"))
    for problem in problems:
        line = lines_of(problem.path_in(folder))[problem.line - 1 : problem.line] if problem.line else []
        words = "".join(line).split()
        said = digest(problem.severity, _identity(problem, words))[:_HASH_DIGITS]
        written = said if problem.rule == "secret" else digest(words)[:_HASH_DIGITS]
        yield Entry(problem.file, problem.rule, said, written)


def _identity(problem: Problem, words: Sequence[str]) -> object:
    """What tells it from the other problems of its rule and file. `words` are those of its line."""
    if problem.rule == "secret":
        return problem.subject
    if problem.rule == "hidden-character":  # its message is about the whole file
        return words
    if problem.rule == "length":  # it may be given in lines or in tokens
        return ""
    return _INCIDENTAL.sub("", problem.message), words if problem.rule in _KNOWN_BY_LINE else ()
