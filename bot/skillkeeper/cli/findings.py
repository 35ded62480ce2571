"""How `check` prints what it found: the most important first, and those with one cause as one."""

import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from skillkeeper.cli.annotations import annotation, plain_json, plain_line
from skillkeeper.cli.faults import also_at, place_of
from skillkeeper.cli.invocation import show, tell
from skillkeeper.config.check import BASELINE_FILE
from skillkeeper.progress import counted
from skillkeeper.skills.checks import Problem, SkillReport
from skillkeeper.skills.checks.fixes import FileFix

WARNINGS_SHOWN = 10
"""Of each rule."""
SKILLS_LISTED = 20
"""A longer list would push the findings off the screen."""


class Placed(NamedTuple):
    problem: Problem
    skill: SkillReport


@dataclass(frozen=True)
class CheckResults:
    reports: Sequence[SkillReport]
    strays: Sequence[SkillReport]
    """Of folders that are no skill only because of their file's name."""
    fixed: Sequence[FileFix] = ()
    fixable: int = 0
    """Files."""
    listed: int = 0
    """The entries that the baseline has for these skills."""

    @property
    def everything(self) -> list[SkillReport]:
        return [*self.reports, *self.strays]

    @cached_property
    def ranked(self) -> list[Placed]:
        placed = (Placed(problem, report) for report in self.everything for problem in report.problems)
        return sorted(placed, key=lambda each: each.problem.rank)

    @property
    def errors(self) -> int:
        return sum(problem.severity == "error" for problem, _ in self.ranked)

    @property
    def ignored(self) -> int:
        return sum(len(each.ignored) for each in self.everything)

    @property
    def baselined(self) -> int:
        return sum(len(each.baselined) for each in self.everything)


def print_findings(results: CheckResults, as_json: bool, everything: bool) -> None:
    if as_json:
        show(plain_json(json.dumps(_as_json(results))))
    else:
        show("\n".join(map(plain_line, _lines(results, everything))))
    if os.environ.get("GITHUB_ACTIONS") == "true":
        for problem, skill in results.ranked:
            (tell if as_json else show)(annotation(problem, skill.path))  # the runner reads both streams


def problem_line(problem: Problem, folder: str) -> str:
    place = place_of(folder, problem.file, problem.line)
    return f"  {place}: {problem.severity}: {problem.message} [{problem.rule}]"


def _as_json(results: CheckResults) -> dict[str, object]:
    def told(problem: Problem) -> dict[str, object]:
        keys = ("rule", "severity", "message", "line", "file", "other_lines")
        return {key: getattr(problem, key) for key in keys}

    skills = [
        {key: getattr(each, key) for key in ("name", "path", "description", "cases")}
        | {"problems": list(map(told, each.problems)), "queries": each.queries}
        for each in results.reports
    ]
    strays = [
        told(one) | {"file": one.path_in(each.path)} for each in results.strays for one in each.problems
    ]
    return {
        "skills": skills,
        "problems": strays,
        "fixed": [{"path": each.path, "rules": each.rules} for each in results.fixed],
        "ignored": results.ignored,
        "baselined": results.baselined,
    }


def _lines(results: CheckResults, everything: bool) -> Iterator[str]:
    if results.ranked:
        yield from _each_place(results.ranked) if everything else _by_cause(results.ranked)
        yield ""
    if everything:
        for each in results.reports:
            cases = f"; {counted(each.cases, 'eval case')}" * bool(each.cases)
            yield f"{each.name}  ({each.path}{cases})"
        yield ""
    elif len(results.reports) <= SKILLS_LISTED:
        yield f"Checked {', '.join(each.name for each in results.reports)}."
    else:
        yield f"`skillkeeper check --all` lists all {len(results.reports):,} skills and every problem."
    if results.fixable:
        yield f"`skillkeeper check --fix` can repair {results.fixable} of these files."
    if gone := results.listed - results.baselined:
        yield (
            f"{BASELINE_FILE} lists {counted(gone, 'problem')} that this run did not find. "
            "`skillkeeper check --prune-baseline` brings it up to date."
        )
    counts = {"skills": len(results.reports), "errors": results.errors}
    counts["warnings"] = len(results.ranked) - results.errors
    left_out = {"ignored": results.ignored, "in the baseline": results.baselined}
    counts |= {name: count for name, count in left_out.items() if count}
    yield ", ".join(f"{name}: {count}" for name, count in counts.items())


def _each_place(ranked: Sequence[Placed]) -> Iterator[str]:
    for problem, skill in ranked:
        yield problem_line(problem, skill.path)
        if lines := problem.other_lines:
            yield f"      Also on line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}."


def _by_cause(ranked: Sequence[Placed]) -> Iterator[str]:
    alike = defaultdict(list)
    for each in ranked:
        alike[each.problem.cause_in(each.skill.name)].append(each)
    warnings = Counter[str]()
    for group in alike.values():
        first, skill = group[0]
        warnings[first.rule] += first.severity == "warning"
        if warnings[first.rule] <= WARNINGS_SHOWN:
            yield problem_line(first, skill.path)
            places = [
                place_of(each.path, problem.file, line)
                for problem, each in group
                for line in (problem.line, *problem.other_lines)
            ]
            yield from also_at(places)
    for rule, count in warnings.items():
        if count > WARNINGS_SHOWN:
            yield f"  ... and {count - WARNINGS_SHOWN} more [{rule}] warnings, which --all shows"
