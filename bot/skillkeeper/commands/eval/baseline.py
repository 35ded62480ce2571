"""`eval --baseline`: the same cases with the skill and without it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from skillkeeper.commands.eval.results import Baseline, Evaluation, Performance
from skillkeeper.commands.eval.scoring import is_enough
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.runner import Runner
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill, no_skill


def with_baseline(
    runner: Runner, result: Evaluation, skill: Skill, cases: Sequence[Case], made: Mapping[str, Rollout]
) -> Evaluation:
    """`made` has, by case id, the rollouts with the skill that there are already."""
    runner.probe(cases)
    missing = [case for case in cases if case.id not in made]
    rollouts = runner.run([*(Job(no_skill(skill.name), c) for c in cases), *(Job(skill, c) for c in missing)])
    aided = {**made, **{case.id: each for case, each in zip(missing, rollouts[len(cases) :], strict=True)}}
    unaided = {case.id: each for case, each in zip(cases, rollouts, strict=False)}
    gains = {
        case: after - before
        for case in unaided
        if (after := aided[case].grade.score) is not None
        and (before := unaided[case].grade.score) is not None
    }
    if not is_enough(len(gains), len(cases)):
        note = f"There is no baseline, as only {len(gains)} of {len(cases)} cases were scored both ways."
        baseline = Baseline(len(gains), Performance(), Performance(), (), ())
        note = f"{result.note} {note}".lstrip()
        return replace(result, baseline=baseline, note=note, exit_status=result.exit_status or 3)
    baseline = Baseline(
        len(gains),
        with_skill=_performance([aided[case] for case in gains], runner.is_outside),
        without_skill=_performance([unaided[case] for case in gains], runner.is_outside),
        helped=tuple(case for case, gain in gains.items() if gain > 0),
        hurt=tuple(case for case, gain in gains.items() if gain < 0),
    )
    return replace(result, baseline=baseline)


def _performance(rollouts: Sequence[Rollout], is_agent_command: bool) -> Performance:
    runs = [each.trajectory for each in rollouts]
    sent, received = _mean([run.input_tokens for run in runs]), _mean([run.output_tokens for run in runs])
    # An agent command that prints only its answer may have taken any number of steps.
    shows_steps = not is_agent_command or any(run.tool_steps or run.input_tokens for run in runs)
    return Performance(
        score=_mean([each.grade.score for each in rollouts]),
        passed=sum(each.grade.passed for each in rollouts),
        tokens=None if sent is None or received is None else sent + received,
        input_tokens=sent,
        output_tokens=received,
        steps=_mean([len(run.steps) for run in runs]) if shows_steps else None,
    )


def _mean(values: Sequence[float | None]) -> float | None:
    """Unknown if any is, or the two sides' means could be of different cases."""
    known = [each for each in values if each is not None]
    return fmean(known) if len(known) == len(values) else None
