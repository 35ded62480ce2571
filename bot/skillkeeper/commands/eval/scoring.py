"""One version's score, from one rollout of each case."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from skillkeeper.commands.eval.results import CaseResult, Evaluation
from skillkeeper.gate.paired.trial import MAX_UNSCORED
from skillkeeper.progress import counted, stage
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.runner import Runner
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill
from skillkeeper.templates import quoted


def scored(runner: Runner, result: Evaluation, skill: Skill, cases: Sequence[Case]) -> Evaluation:
    runner.probe(cases)
    stage(f"running {counted(len(cases), 'case')}")
    rollouts = runner.run([Job(skill, case) for case in cases])
    results = [(case, _result_of(runner, case, each)) for case, each in zip(cases, rollouts, strict=True)]
    tasks, queries = ([each for case, each in results if case.is_query == kind] for kind in (False, True))
    result = replace(result, score=_mean(tasks), trigger_score=_mean(queries), cases=(*tasks, *queries))
    if not (lost := [case for case, each in results if each.outcome == "lost"]):
        return result
    note = f"{len(lost)} of {len(cases)} could not be scored."
    if len(lost) == len(cases):
        note = f"No case could be scored. {rollouts[0].grade.unmet[0]}"
    lacks_a_score = any(kind and _mean(kind) is None for kind in (tasks, queries))
    return replace(result, note=note, exit_status=3 if lacks_a_score or any(c.critical for c in lost) else 0)


def is_enough(scored: int, cases: int) -> bool:
    """The hardest cases are the likeliest to be lost, so after many losses the rest would flatter."""
    return scored > 0 and cases - scored <= MAX_UNSCORED * cases


def is_cached_score(runner: Runner, rollout: Rollout) -> bool:
    return rollout.outcome != "lost" and runner.is_from_the_cache(rollout)


def _mean(results: Sequence[CaseResult]) -> float | None:
    scores = [each.score for each in results if each.score is not None]
    return fmean(scores) if is_enough(len(scores), len(results)) else None


def _result_of(runner: Runner, case: Case, rollout: Rollout) -> CaseResult:
    grade, cached = rollout.grade, is_cached_score(runner, rollout)
    unmet = _in_words(case) if case.is_query and grade.failed else grade.unmet
    return CaseResult(
        case.id, case.side, grade.score, unmet, rollout.outcome, grade.loss, cached, rollout.made_at
    )


def _in_words(query: Case) -> tuple[str]:
    wrongly = "loaded" if query.assertions[0].negated else "not loaded"
    return (f"{wrongly} for {quoted(query.prompt)}",)
