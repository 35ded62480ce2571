"""One version's score, from one rollout of each case."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from skillkeeper.commands.eval.explaining import result_of
from skillkeeper.commands.eval.results import CaseResult, Evaluation
from skillkeeper.gate.paired.trial import MAX_UNSCORED
from skillkeeper.progress import counted, stage
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.runner import Runner
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill


def scored(runner: Runner, result: Evaluation, skill: Skill, cases: Sequence[Case]) -> Evaluation:
    runner.probe(cases)
    stage(f"running {counted(len(cases), 'case')}")
    rollouts = runner.run([Job(skill, case) for case in cases])
    results = [
        (case, result_of(runner, skill.name, case, each, "current"))
        for case, each in zip(cases, rollouts, strict=True)
    ]
    tasks, queries = ([each for case, each in results if case.is_query == kind] for kind in (False, True))
    result = replace(result, score=_mean(tasks), trigger_score=_mean(queries), cases=(*tasks, *queries))
    if tasks:
        result = replace(result, passed=sum(each.score == 1 for each in tasks), tasks=len(tasks))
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


def _mean(results: Sequence[CaseResult]) -> float | None:
    scores = [each.score for each in results if each.score is not None]
    return fmean(scores) if is_enough(len(scores), len(results)) else None
