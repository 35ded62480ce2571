"""Connects the paired test to real rollouts. One measurement serves `evolve` and `eval --against`."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from skillkeeper.gate.paired.compare import compare
from skillkeeper.gate.paired.draws import Draw, Outcome, Run, Terms
from skillkeeper.records import digest
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.runner import Runner
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill
from skillkeeper.state.measurement import Measurement

LEVEL = 0.05
_ID_LIKE = re.compile(r"\d|^[a-f]+$")

Test = Callable[[Mapping[str, Outcome], Run, Terms], Measurement]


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
    made: Mapping[str, Rollout] | None = None,
) -> Measurement:
    """A new `label` gives new pairs for the same two versions. `made` is part of the baseline pass."""
    by_id, arms = {case.id: case for case in cases}, {"base": base, "candidate": candidate}

    firsts: dict[str, Rollout] = {}

    def run(draws: Sequence[Draw]) -> list[Outcome]:
        # The candidate is in the label of both arms, so that no pair is reused from another comparison.
        jobs = [
            Job(arms[d.arm], by_id[d.case], f"{base.digest} {candidate.digest} {label} {d.repeat}")
            for d in draws
        ]
        rollouts = runner.run(jobs)
        firsts.update(
            (d.case, r) for d, r in zip(draws, rollouts, strict=True) if (d.arm, d.repeat) == ("candidate", 1)
        )
        return [_outcome(rollout) for rollout in rollouts]

    passed, of_baseline = dict(made or {}), baseline_label(cases)
    unmade = [case for case in cases if case.id not in passed]
    jobs = [Job(base, case, of_baseline) for case in unmade]
    rest = runner.run(jobs) if passed else runner.first_pass(base, cases, of_baseline)
    passed |= zip((case.id for case in unmade), rest, strict=True)
    baseline = {case: _outcome(passed[case]) for case in by_id}
    critical = frozenset(case.id for case in cases if case.critical)
    known = replace(
        terms, critical=critical, deterministic=runner.is_deterministic(cases), concurrency=runner.concurrency
    )
    measured = test(baseline, run, known)
    if measured.finding == "gain":  # the next round starts from the candidate
        for case, rollout in firsts.items():
            runner.adopt(Job(candidate, by_id[case], of_baseline), rollout)
    return measured


def _outcome(rollout: Rollout) -> Outcome:
    """Times and ids differ between runs of an agent that otherwise replays itself, so they are left out."""
    words = [
        word for word in re.findall(r"\w+", rollout.trajectory.model_dump_json()) if not _ID_LIKE.search(word)
    ]
    return Outcome(rollout.grade.score, digest(words, rollout.grade.score))
