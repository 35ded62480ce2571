"""The repairs that need no judgement: one at a time for commits, or all at once for the working tree."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from skillkeeper.errors import SkillError
from skillkeeper.git.snapshots import WorkingSnapshot
from skillkeeper.skills.checks.contents import is_guidance
from skillkeeper.skills.checks.problems import Problem
from skillkeeper.skills.checks.secrets import masked
from skillkeeper.skills.checks.splices import (
    Splice,
    hidden_removed,
    name_set,
    replaced,
    spliced,
    values_quoted,
)
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.document import MAX_DOCUMENT_BYTES
from skillkeeper.skills.layout import prefix_of

# A linked file is also another skill's, whose name and files are not this one's.
_RIGHT_IN_ANY_SKILL = ("hidden-character", "yaml", "field-type", "undefined-name")


@dataclass(frozen=True)
class Repair:
    rule: str
    title: str
    """An imperative for a commit's subject, such as "Import os in draw.py"."""
    problems: tuple[Problem, ...]
    """Those that it cures."""
    files: Mapping[str, bytes]
    """Whole new contents, by path from the skill's folder."""
    executables: frozenset[str] = frozenset()
    """Files to make executable."""


@dataclass(frozen=True)
class FileFix:
    """All the repairs to one file of the working tree."""

    path: str
    """From the repository's root."""
    before: bytes
    after: bytes
    rules: tuple[str, ...]
    is_made_executable: bool


@dataclass(frozen=True)
class _Step:
    """What cures one problem."""

    problem: Problem
    title: str
    file: str
    splices: Sequence[Splice]
    """Empty for a file that is to be made executable."""


def repairs(folder: SkillFolder, problems: Sequence[Problem]) -> Iterator[Repair]:
    """Each stands alone, against the unchanged skill. `problems` are as `check_skills` gave them.

    Links are left alone, since new contents would turn them into files.
    """
    read, alike = cache(folder.read), defaultdict(list)
    for step in _steps(folder, problems, read):
        if not folder.snapshot.is_link(prefix_of(folder.path) + step.file):
            alike[step.title].append(step)
    for title, steps in alike.items():
        files = {step.file: _edited(read(step.file), step.file, steps) for step in steps if step.splices}
        executables = frozenset(step.file for step in steps if not step.splices)
        cured = tuple(step.problem for step in steps)
        yield Repair(cured[0].rule, masked(title), cured, files, executables)


def planned_fixes(
    snapshot: WorkingSnapshot, folder: SkillFolder, problems: Sequence[Problem]
) -> Iterator[FileFix]:
    """Of two repairs that overlap, the second is left for another pass."""
    prefix = prefix_of(folder.path)
    read = cache(lambda file: snapshot.read_as_saved(prefix + file))
    steps = list(_steps(folder, problems, read))
    for file in sorted({step.file for step in steps}):
        own = [step for step in steps if step.file == file]
        rules = tuple(dict.fromkeys(step.problem.rule for step in own))
        after = _edited(read(file), file, own)
        yield FileFix(prefix + file, read(file), after, rules, any(not step.splices for step in own))


def _steps(folder: SkillFolder, problems: Sequence[Problem], read: Callable[[str], bytes]) -> Iterator[_Step]:
    for problem in problems:
        path = prefix_of(folder.path) + problem.file
        if problem.cure and problem.cure.executable:
            yield _Step(problem, problem.cure.title, problem.cure.executable, ())
        elif (edit := _editor(problem, folder)) and folder.snapshot.size(path) <= MAX_DOCUMENT_BYTES:
            if folder.snapshot.is_link(path) and problem.rule not in _RIGHT_IN_ANY_SKILL:
                continue
            with suppress(UnicodeDecodeError, SkillError):
                if splices := list(edit[1](read(problem.file).decode())):
                    yield _Step(problem, edit[0], problem.file, splices)


def _editor(problem: Problem, folder: SkillFolder) -> tuple[str, Callable[[str], Iterable[Splice]]] | None:
    """The repair's title, and what it does to the problem's file."""
    if cure := problem.cure:
        return cure.title, lambda text: replaced(text, cure.replacements)
    if problem.rule == "hidden-character" and is_guidance(problem.file):
        lines = {problem.line or 1, *problem.other_lines}
        return "Remove characters that reviewers cannot see", lambda text: hidden_removed(text, lines)
    if problem.rule == "name":
        return "Name the skill after its folder", lambda text: name_set(text, posixpath.basename(folder.path))
    return ("Make the front matter valid YAML", values_quoted) if problem.rule == "yaml" else None


def _edited(content: bytes, file: str, steps: Sequence[_Step]) -> bytes:
    splices = [splice for step in steps if step.file == file for splice in step.splices]
    return spliced(content.decode(), splices).encode() if splices else content
