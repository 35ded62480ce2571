"""Each case's result, with what a person needs to see why."""

from dataclasses import dataclass, replace
from functools import cached_property

from skillkeeper.commands.eval.results import VERSIONS, CaseResult, ComparedCase, EvaluatedVersion, Evaluation
from skillkeeper.commands.eval.transcripts import save_transcript
from skillkeeper.redaction import redacted
from skillkeeper.rollouts.reporting import (
    ByVersion,
    Made,
    by_case,
    case_outcome,
    case_report,
    mismatches_of,
    typical,
)
from skillkeeper.rollouts.runner import Runner
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill
from skillkeeper.state.case_reports import CaseOutcome, CaseReport
from skillkeeper.templates import quoted, shortened

MAX_CHARACTERS = 4000


def is_cached_score(runner: Runner, rollout: Rollout) -> bool:
    return rollout.outcome != "lost" and runner.is_from_the_cache(rollout)


def result_of(
    runner: Runner, skill: str, case: Case, rollout: Rollout, version: EvaluatedVersion
) -> CaseResult:
    grade = rollout.grade
    return CaseResult(
        case.id,
        case.side,
        grade.score,
        _in_words(case) if case.is_query and grade.failed else grade.unmet,
        rollout.outcome,
        grade.loss,
        is_cached_score(runner, rollout),
        rollout.made_at,
        task=shortened(redacted(case.prompt), MAX_CHARACTERS),
        answer=shortened(redacted(rollout.trajectory.answer), MAX_CHARACTERS),
        mismatches=mismatches_of(case, rollout),
        transcript=save_transcript(f"{skill} ({VERSIONS[version]})", case, rollout),
    )


def _in_words(query: Case) -> tuple[str]:
    wrongly = "loaded" if query.assertions[0].negated else "not loaded"
    return (f"{wrongly} for {quoted(query.prompt)}",)


def version_of(skill: Skill, current: Skill) -> EvaluatedVersion:
    return "current" if skill.digest == current.digest else "none" if skill.is_no_skill else "earlier"


@dataclass(frozen=True)
class Explainer:
    runner: Runner
    skill: Skill
    made: Made

    def with_comparisons(self, result: Evaluation) -> Evaluation:
        """The cases that changed since the earlier version or still fail, and those that the skill sways."""
        both = [(case, runs) for case, runs in self._by_case if "earlier" in runs and "current" in runs]
        outcomes = [(case, runs, _outcome(case, runs, result)) for case, runs in both]
        compared = (
            self._compared(case, outcome, typical(runs["current"]), typical(runs["earlier"]), "earlier")
            for case, runs, outcome in outcomes
            if outcome != "passed"
        )
        result = replace(result, compared=tuple(compared))
        if not (baseline := result.baseline):
            return result
        # The baseline's own runs are those without a label. A comparison may have made others.
        jobs = {(job.case.id, job.skill.is_no_skill): (job, run) for job, run in self.made if not job.repeat}
        swayed = (
            self._compared(
                jobs[name, True][0].case, change, jobs[name, False][1], jobs[name, True][1], "none"
            )
            for change, names in (("hurt", baseline.hurt), ("helped", baseline.helped))
            for name in names
        )
        return replace(result, baseline=replace(baseline, compared=tuple(swayed)))

    def case_reports(self, result: Evaluation) -> list[CaseReport]:
        current = ((case, runs) for case, runs in self._by_case if "current" in runs)
        return [case_report(case, _outcome(case, runs, result), runs) for case, runs in current]

    @cached_property
    def _by_case(self) -> list[tuple[Case, ByVersion]]:
        return by_case(self.made, lambda skill: version_of(skill, self.skill))

    def _compared(
        self, case: Case, change: str, current: Rollout, other: Rollout, version: EvaluatedVersion
    ) -> ComparedCase:
        now = result_of(self.runner, self.skill.name, case, current, "current")
        return ComparedCase(
            case.id, change, now, result_of(self.runner, self.skill.name, case, other, version)
        )


def _outcome(case: Case, runs: ByVersion, result: Evaluation) -> CaseOutcome:
    return case_outcome(case, runs, result.fixed, result.broken)
