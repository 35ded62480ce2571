"""Trying an edit on a few training cases. It proves nothing, but spares the gate what plainly fails."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from skillkeeper.errors import ReplyError
from skillkeeper.evolvers.amender import amend
from skillkeeper.evolvers.evolver import Evidence
from skillkeeper.gate.candidate import Candidate
from skillkeeper.gate.static import Limits, static_faults
from skillkeeper.records import digest
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.rounds.run import Run
from skillkeeper.skills.cases import Case, on_side
from skillkeeper.state.proposal import Proposal
from skillkeeper.state.rounds import Rehearsal

FAILED_CASES, PASSED_CASES, UNSEEN_CASES = 5, 3, 8
WORTH_AMENDING = 1 / 3
MOST_AMENDMENTS = 3

Runs = Sequence[tuple[Case, Rollout]]


@dataclass(frozen=True)
class Take:
    proposal: Proposal
    faults: Sequence[str] = ()
    """From the static checks. With any, nothing was run."""
    result: Rehearsal | None = None
    runs: Runs = ()

    @property
    def failures(self) -> Runs:
        return [(case, rollout) for case, rollout in self.runs if rollout.grade.failed]

    @property
    def merit(self) -> float:
        """One that was not run gives way only to a gain: the gate, which sees all cases, may allow it."""
        if not self.result or self.result.gain <= 0:
            return self.result.gain if self.result else 0
        return fmean(rollout.grade.score or 0 for _, rollout in self.runs)

    @property
    def falls_short(self) -> bool:
        is_good = self.result is not None and self.result.is_good
        has_gaps = len(self.failures) >= WORTH_AMENDING * len(self.runs)
        return bool(self.faults) or (bool(self.failures) and (has_gaps or not is_good))


def expected_rehearsal(training: int) -> int:
    """The rollouts to budget for, given that many training cases: one take."""
    return min(training, FAILED_CASES + PASSED_CASES + UNSEEN_CASES)


def rehearse(run: Run, evidence: Evidence, proposal: Proposal, limits: Limits) -> Take:
    """Amends it while that helps. A take costs a fraction of the gate, and a writer may learn from it."""
    # What is found here goes back to a writer, so held-out cases have no part in it.
    limits = replace(limits, cases=on_side(limits.cases, "train"))
    best = _take(run, evidence, proposal, limits)
    for _ in range(MOST_AMENDMENTS if proposal.action == "improve_skill" else 0):
        # The gate's share of the budget is not for polishing.
        if not best.falls_short or not run.budget.covers(run.gate_estimate):
            break
        run.say("the edit falls short on the training cases; amending it")
        try:
            amended = amend(run.models, evidence, best.proposal, best.faults, best.failures)
        except ReplyError:
            break
        if (take := _take(run, evidence, amended, limits)).merit <= best.merit:
            break
        best = take
    return best


def _take(run: Run, evidence: Evidence, proposal: Proposal, limits: Limits) -> Take:
    candidate = Candidate(evidence.skill, proposal)
    if faults := static_faults(candidate, limits):
        return Take(proposal, faults)
    on_queries = proposal.action == "optimize_description"
    if not (sample := _sample(evidence.rollouts, on_queries)):
        return Take(proposal)
    cases = [case for case, _ in sample]
    rollouts = run.runner.first_pass(candidate.skill, cases)
    if (result := _compared(sample, rollouts)) is None:
        return Take(proposal)
    # An edit suits the cases behind it. Others show what it lacks.
    is_promising = result.gain > 0 and not on_queries
    unseen = tasks_beyond(evidence.rollouts, limits.cases, UNSEEN_CASES) if is_promising else []
    further = run.runner.run([Job(candidate.skill, case) for case in unseen])
    return Take(proposal, (), result, list(zip([*unseen, *cases], [*further, *rollouts], strict=True)))


def _compared(sample: Runs, rollouts: Sequence[Rollout]) -> Rehearsal | None:
    changes = [
        (before.grade.failed, after.grade.score - before.grade.score)
        for (_, before), after in zip(sample, rollouts, strict=True)
        if before.grade.score is not None and after.grade.score is not None
    ]
    if not any(had_failed for had_failed, _ in changes):
        return None
    return Rehearsal(
        failed=sum(had_failed for had_failed, _ in changes),
        improved=sum(change > 0 for _, change in changes),
        worsened=sum(change < 0 for _, change in changes),
        gain=round(sum(change for _, change in changes) / len(changes), 6),
    )


def tasks_beyond(runs: Runs, training: Sequence[Case], most: int) -> list[Case]:
    """Training tasks that are not among these runs, in an order that is the same each time."""
    taken = {case.id for case, _ in runs}
    others = (case for case in training if not case.is_query and case.id not in taken)
    return sorted(others, key=lambda case: digest(case.id))[:most]


def _sample(made: Runs, on_queries: bool) -> list[tuple[Case, Rollout]]:
    runs = [(case, rollout) for case, rollout in made if case.is_query == on_queries]
    failed = [each for each in runs if each[1].grade.failed][:FAILED_CASES]
    # No more that can only fall than can rise, or an agent's luck would outweigh a real fix.
    return (
        failed + [each for each in runs if each[1].grade.passed][: min(PASSED_CASES, len(failed) - 1)]
        if failed
        else []
    )
