"""Connects the paired test to real rollouts. One measurement serves `evolve` and `eval --against`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import count

from skillkeeper.errors import BudgetError, OutsideError
from skillkeeper.gate.conditions import conditions_of, ran_a_command
from skillkeeper.gate.cost import affordable
from skillkeeper.gate.paired.compare import compare
from skillkeeper.gate.paired.draws import Draw, DrawResult, RunDraws, Terms
from skillkeeper.progress import doing
from skillkeeper.records import digest
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.runner import Runner
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill
from skillkeeper.state.measurement import Measurement

LEVEL = 0.05

Test = Callable[[Mapping[str, DrawResult], RunDraws, Terms], Measurement]


def baseline_label(cases: Sequence[Case]) -> str:
    """The pass can be evidence, so it is made anew when cases are added or dropped, perhaps on its word."""
    return f"baseline {digest(sorted(case.digest for case in cases))}"


def measure(
    runner: Runner,
    base: Skill,
    candidate: Skill,
    cases: Sequence[Case],
    terms: Terms,
    test: Test = compare,
    label: str = "",
    sample: Sequence[Case] | None = None,
) -> Measurement:
    """A new `label` gives new pairs for the same two versions.

    The room changes while other skills spend, so a caller that must know the `sample` draws it itself.
    """
    of_baseline, every = baseline_label(cases), _distinct(cases)
    cases = measured_on(every, terms) if sample is None else sample
    by_id, arms = {case.id: case for case in cases}, {"base": base, "candidate": candidate}

    batches, with_commands = count(1), set[str]()

    def run(draws: Sequence[Draw]) -> list[DrawResult]:
        # The candidate is in the label of both arms, so that no pair is reused from another comparison.
        jobs = [
            Job(arms[d.arm], by_id[d.case], f"{base.digest} {candidate.digest} {label} {d.repeat}")
            for d in draws
        ]
        with doing(f"batch {next(batches)}"):
            made = list(zip(draws, runner.run(jobs), strict=True))
        with_commands.update(
            draw.case for draw, each in made if draw.arm == "candidate" and ran_a_command(each)
        )
        return [_outcome(rollout) for _, rollout in made]

    with doing("before the change"):
        baseline = dict(zip(by_id, map(_outcome, runner.first_pass(base, cases, of_baseline)), strict=True))
    known = replace(
        terms,
        critical=frozenset(case.id for case in cases if case.critical),
        deterministic=runner.is_deterministic(cases),
        concurrency=runner.concurrency,
        expects_gain=terms.expects_gain
        and all(runner.has_made(Job(base, each, of_baseline)) for each in cases),
    )
    measured = test(baseline, run, known)
    conditions = conditions_of(runner, cases, with_commands)
    return measured.model_copy(update={"left_out": len(every) - len(cases), "conditions": conditions})


def measured_on(cases: Sequence[Case], terms: Terms) -> list[Case]:
    return affordable(_distinct(cases), terms.room())


def require_scored(measured: Measurement) -> Measurement:
    if measured.finding == "unscored":
        raise OutsideError(measured.reason, "Check the student and the judge with `skillkeeper eval`.")
    return measured


def require_finished(measured: Measurement) -> Measurement:
    """For a test of harm, where finding nothing counts for the candidate."""
    if measured.cut_short:
        raise BudgetError(
            "The budget ended a test for harm before it had run every case.", "Raise the cap under [budget]."
        )
    return require_scored(measured)


def _distinct(cases: Sequence[Case]) -> list[Case]:
    """Copies of a case share their rollouts, so they are one piece of evidence."""
    kept = {case.digest: case.id for case in sorted(cases, key=lambda case: case.critical)}
    return [case for case in cases if kept[case.digest] == case.id]


def _outcome(rollout: Rollout) -> DrawResult:
    return DrawResult(rollout.grade.score, rollout.grade.is_suspect, rollout.stumbled)
