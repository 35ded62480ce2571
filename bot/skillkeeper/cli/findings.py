"""How `check` prints what it found: the most important first, and each thing once."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from skillkeeper.cli.annotations import annotation, plain_json, plain_line
from skillkeeper.cli.invocation import show, tell
from skillkeeper.skills.checks import Problem, SkillReport
from skillkeeper.skills.checks.fixes import FileFix
from skillkeeper.skills.layout import ROOT

WARNINGS_SHOWN = 10
"""Of each rule."""
_SAME_IN_ANY_FILE = (
    "dead-link",
    "dead-path",
    "missing-script",
    "missing-skill",
    "not-executable",
    "unknown-option",
    "unset-variable",
)


@dataclass(frozen=True)
class CheckResults:
    reports: Sequence[SkillReport]
    strays: Sequence[Problem]
    """Those that belong to no skill."""
    fixes: Sequence[FileFix]
    applied: bool

    @property
    def ranked(self) -> list[tuple[Problem, str]]:
        """Each problem with its skill's folder."""
        placed = [(problem, report.path) for report in self.reports for problem in report.problems]
        return sorted([*placed, *((each, ROOT) for each in self.strays)], key=lambda pair: pair[0].rank)

    @property
    def errors(self) -> int:
        return sum(problem.severity == "error" for problem, _ in self.ranked)


def print_findings(findings: CheckResults, as_json: bool, everything: bool) -> None:
    if as_json:
        skills = [asdict(each, dict_factory=_without_cures) for each in findings.reports]
        strays = [asdict(each, dict_factory=_without_cures) for each in findings.strays]
        fixed = [{"path": each.path, "rules": each.rules} for each in findings.fixes if findings.applied]
        show(plain_json(json.dumps({"skills": skills, "problems": strays, "fixed": fixed})))
    else:
        show("\n".join(map(plain_line, _lines(findings, everything))))
    if os.environ.get("GITHUB_ACTIONS") == "true":
        for problem, folder in findings.ranked:
            (tell if as_json else show)(annotation(problem, folder))  # the runner reads both streams


def problem_line(problem: Problem, folder: str) -> str:
    place = problem.path_in(folder) + (f":{problem.line}" if problem.line else "")
    return f"  {place}: {problem.severity}: {problem.message} [{problem.rule}]"


def _without_cures(fields: Sequence[tuple[str, object]]) -> dict[str, object]:
    return {name: value for name, value in fields if name != "cure"}


def _lines(findings: CheckResults, everything: bool) -> Iterator[str]:
    yield from (f"{each.name}  ({each.path}; cases: {each.cases})" for each in findings.reports)
    if ranked := findings.ranked:
        yield ""
        yield from (problem_line(*each) for each in ranked) if everything else _folded(findings)
        yield ""
    if findings.fixes and not findings.applied:
        yield f"`skillkeeper check --fix` can repair {len(findings.fixes)} of these files."
    errors = findings.errors
    yield f"skills: {len(findings.reports)}, errors: {errors}, warnings: {len(ranked) - errors}"


def _folded(findings: CheckResults) -> Iterator[str]:
    names = {each.path: each.name for each in findings.reports}
    alike = defaultdict(list)
    for problem, folder in findings.ranked:
        alike[names.get(folder), _gist(problem, folder)].append((problem, folder))
    warnings = Counter[str]()
    for (problem, folder), *repeats in alike.values():
        warnings[problem.rule] += problem.severity == "warning"
        if warnings[problem.rule] <= WARNINGS_SHOWN:
            yield problem_line(problem, folder) + (f" (and {len(repeats)} more like it)" if repeats else "")
    for rule, count in warnings.items():
        if count > WARNINGS_SHOWN:
            yield f"  ... and {count - WARNINGS_SHOWN} more [{rule}] warnings, which --all shows"


def _gist(problem: Problem, folder: str) -> tuple[object, ...]:
    """What makes two problems of one skill, or of its copies, the same thing to put right."""
    if problem.rule in ("length", "drifted-copy"):
        return (problem.rule,)
    if problem.rule in _SAME_IN_ANY_FILE:
        return problem.severity, problem.message
    return (
        problem.message,
        problem.path_in(folder) if problem.rule == "file-name" else problem.file,
        problem.line,
    )
