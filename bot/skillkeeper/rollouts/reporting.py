"""Runs, cut down to what a person needs to see why a case passed or failed. No steps are kept."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from typing import get_args

from skillkeeper.redaction import redacted
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.trajectory import Grade, Rollout
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill
from skillkeeper.state.case_reports import (
    CaseOutcome,
    CaseReport,
    CaseReports,
    Mismatch,
    RunOutcome,
    RunReport,
    SkillVersion,
)
from skillkeeper.templates import shortened

EXCERPT = 600
MOST_MISMATCHES = 3
MAX_RECORD_BYTES = 400_000

Made = Sequence[tuple[Job, Rollout]]
ByVersion = dict[SkillVersion, list[Rollout]]


def outcome_of(grade: Grade) -> RunOutcome:
    return "unscored" if grade.loss else "passed" if grade.passed else "failed"


def typical(rollouts: Sequence[Rollout]) -> Rollout:
    """One with the commoner outcome, or a failure if they are as common. Unscored only if all are."""
    passed, failed = [r for r in rollouts if r.grade.passed], [r for r in rollouts if r.grade.failed]
    return (max(failed, passed, key=len) or rollouts)[0]


def mismatches_of(case: Case, rollout: Rollout) -> tuple[Mismatch, ...]:
    if case.is_query and rollout.grade.failed:
        chosen = ", ".join(rollout.trajectory.answer.split("\n")) or "no skill"
        loads = "does not load" if case.assertions[0].negated else "loads"
        return (
            Mismatch(
                expected=f"The agent {loads} this skill.",
                found=redacted(f"It chose {chosen}, and said: {rollout.trajectory.steps[-1].thought}"),
            ),
        )
    return rollout.grade.mismatches


def note_on(grade: Grade) -> str:
    """Why it has no score or no answer. A run that an earlier release cached has only this."""
    return "" if grade.mismatches else " ".join(grade.unmet)


def by_case(made: Made, version_of: Callable[[Skill], SkillVersion]) -> list[tuple[Case, ByVersion]]:
    """In an order that does not depend on which run finished first."""
    cases, runs = {job.case.id: job.case for job, _ in made}, dict[str, ByVersion]()
    for job, rollout in sorted(made, key=lambda pair: (pair[0].repeat, pair[0].skill.digest)):
        runs.setdefault(job.case.id, defaultdict(list))[version_of(job.skill)].append(rollout)
    return [(cases[name], dict(runs[name])) for name in sorted(cases, key=lambda name: (len(name), name))]


def case_outcome(case: Case, runs: ByVersion, fixed: Sequence[str], broken: Sequence[str]) -> CaseOutcome:
    """That of the latest version that was run. A case that only scores higher is not yet fixed."""
    latest = next(runs[each] for each in ("current", "edited", "original", "earlier", *runs) if each in runs)
    outcome = outcome_of(typical(latest).grade)
    if case.id in broken:
        return "broken"
    return "fixed" if case.id in fixed and outcome == "passed" else outcome


def case_report(case: Case, outcome: CaseOutcome, runs: ByVersion, why: str = "") -> CaseReport:
    return CaseReport(
        id=_excerpt(case.id),
        split=None if outcome in ("dropped", "untried") else case.side,
        task=_excerpt(case.prompt),
        outcome=outcome,
        why=_excerpt(why),
        runs=tuple(_run_report(case, each, runs[each]) for each in get_args(SkillVersion) if each in runs),
    )


def record_of_cases(skill_id: str, of: str, cases: Iterable[CaseReport]) -> CaseReports:
    """As many as there is room for, the worst outcomes first."""
    ordered = sorted(cases, key=lambda case: get_args(CaseOutcome).index(case.outcome))
    sizes = accumulate(len(case.model_dump_json().encode()) for case in ordered)
    count = sum(size <= MAX_RECORD_BYTES for size in sizes)
    return CaseReports(skill_id=skill_id, of=of, cases=tuple(ordered[:count]), left_out=len(ordered) - count)


def _run_report(case: Case, version: SkillVersion, rollouts: Sequence[Rollout]) -> RunReport:
    shown = typical(rollouts)
    mismatches = mismatches_of(case, shown)
    more = len(mismatches) - MOST_MISMATCHES
    return RunReport(
        version=version,
        outcome=outcome_of(shown.grade),
        runs=len(rollouts),
        passes=sum(each.grade.passed for each in rollouts),
        answer=_excerpt(shown.trajectory.answer),
        mismatches=tuple(
            Mismatch(expected=_excerpt(each.expected), found=_excerpt(each.found))
            for each in mismatches[:MOST_MISMATCHES]
        ),
        note=f"It failed {more} more of its checks." if more > 0 else _excerpt(note_on(shown.grade)),
    )


def _excerpt(text: str) -> str:
    return shortened(redacted(text.encode(errors="replace").decode()), EXCERPT)
