"""Trying an edit on a few training cases. It proves nothing, but spares the gate what plainly fails."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from skillkeeper.evolvers.amender import amend
from skillkeeper.evolvers.evolver import Evidence
from skillkeeper.gate.candidate import Candidate
from skillkeeper.gate.static import Limits, static_faults
from skillkeeper.models.client import UnusableReplyError
from skillkeeper.records import digest
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.rounds.run import Run
from skillkeeper.skills.cases import Case, on_side
from skillkeeper.state.proposal import Proposal
from skillkeeper.state.rounds import Rehearsal

FAILED_CASES, PASSED_CASES = 5, 3
UNSEEN_CASES = 12
WORTH_AMENDING = 1 / 3

Runs = Sequence[tuple[Case, Rollout]]


@dataclass(frozen=True)
class Take:
    proposal: Proposal
    faults: Sequence[str] = ()
    """From the static checks. With any, nothing was run."""
    result: Rehearsal | None = None
    failures: Runs = ()

    @property
    def merit(self) -> float:
        """One that was not run gives way only to a gain: the gate, which sees all cases, may allow it."""
        return self.result.gain if self.result else 0

    @property
    def is_good(self) -> bool:
        return self.result is not None and self.result.is_good


def rehearse(run: Run, evidence: Evidence, proposal: Proposal, limits: Limits) -> Take:
    """On the cases that it was written from, then on others. Each time it may be amended once."""
    # What is found here goes back to a writer, so held-out cases have no part in it.
    limits = replace(limits, cases=on_side(limits.cases, "train"))
    take = _take(run, evidence, proposal, limits, evidence.rollouts)
    if proposal.action != "improve_skill":
        return take
    if not take.is_good and (take.faults or take.failures):
        run.say("the edit falls short on the training cases; amending it")
        amended = _amended(run, evidence, take, limits, evidence.rollouts)
        take = amended if amended.merit > take.merit else take
    return _widened(run, evidence, take, limits) if take.merit > 0 else take


def _widened(run: Run, evidence: Evidence, take: Take, limits: Limits) -> Take:
    """An edit suits the cases behind it. Others show what it lacks, at a fraction of the gate's cost."""
    seen = {case.id for case, _ in evidence.rollouts}
    unseen = (case for case in limits.cases if not case.is_query and case.id not in seen)
    if len(cases := sorted(unseen, key=lambda case: digest(case.id))[:UNSEEN_CASES]) < FAILED_CASES:
        return take
    rollouts = run.runner.first_pass(Candidate(evidence.skill, take.proposal).skill, cases)
    runs = list(zip(cases, rollouts, strict=True))
    failures = [(case, rollout) for case, rollout in runs if rollout.grade.failed]
    if len(failures) < WORTH_AMENDING * len(cases):
        return take
    run.say(f"with the edit, {len(failures)} of {len(cases)} further training cases fail; amending it")
    amended = _amended(run, evidence, replace(take, failures=failures), limits, runs)
    return amended if amended.merit > 0 else take


def _amended(run: Run, evidence: Evidence, take: Take, limits: Limits, against: Runs) -> Take:
    try:
        proposal = amend(run.models, evidence, take.proposal, take.faults, take.failures)
    except UnusableReplyError:
        return take
    return _take(run, evidence, proposal, limits, against)


def _take(run: Run, evidence: Evidence, proposal: Proposal, limits: Limits, against: Runs) -> Take:
    candidate = Candidate(evidence.skill, proposal)
    if faults := static_faults(candidate, limits):
        return Take(proposal, faults)
    if not (sample := _sample(against, on_queries=proposal.action == "optimize_description")):
        return Take(proposal)
    rollouts = run.runner.first_pass(candidate.skill, [case for case, _ in sample])
    changes = [
        (before.grade.failed, after.grade.score - before.grade.score)
        for (_, before), after in zip(sample, rollouts, strict=True)
        if before.grade.score is not None and after.grade.score is not None
    ]
    if not any(had_failed for had_failed, _ in changes):
        return Take(proposal)
    result = Rehearsal(
        failed=sum(had_failed for had_failed, _ in changes),
        improved=sum(change > 0 for _, change in changes),
        worsened=sum(change < 0 for _, change in changes),
        gain=round(sum(change for _, change in changes) / len(changes), 6),
    )
    failures = [
        (case, after) for (case, _), after in zip(sample, rollouts, strict=True) if after.grade.failed
    ]
    return Take(proposal, (), result, failures)


def _sample(made: Runs, on_queries: bool) -> list[tuple[Case, Rollout]]:
    runs = [(case, rollout) for case, rollout in made if case.is_query == on_queries]
    failed = [each for each in runs if each[1].grade.failed][:FAILED_CASES]
    # No more that can only fall than can rise, or an agent's luck would outweigh a real fix.
    return (
        failed + [each for each in runs if each[1].grade.passed][: min(PASSED_CASES, len(failed) - 1)]
        if failed
        else []
    )
