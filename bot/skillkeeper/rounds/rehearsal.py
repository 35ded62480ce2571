"""Trying an edit on a few training cases. It proves nothing, but spares the gate what plainly fails."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from skillkeeper.evolvers.amender import amend
from skillkeeper.evolvers.evolver import Evidence
from skillkeeper.gate.candidate import Candidate
from skillkeeper.gate.static import Limits, static_faults
from skillkeeper.models.client import UnusableReplyError
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.rounds.run import Run
from skillkeeper.skills.cases import Case, on_side
from skillkeeper.state.proposal import Proposal
from skillkeeper.state.rounds import Rehearsal

FAILED_CASES, PASSED_CASES = 5, 3


@dataclass(frozen=True)
class Take:
    proposal: Proposal
    faults: Sequence[str] = ()
    """From the static checks. With any, nothing was run."""
    result: Rehearsal | None = None
    failures: Sequence[tuple[Case, Rollout]] = ()

    @property
    def merit(self) -> float:
        """One that was not run gives way only to a gain: the gate, which sees all cases, may allow it."""
        return self.result.gain if self.result else 0

    @property
    def is_good(self) -> bool:
        return self.result is not None and self.result.is_good


def rehearse(run: Run, evidence: Evidence, proposal: Proposal, limits: Limits) -> Take:
    """The better of the proposal and, if that falls short, one amendment of it."""
    # What is found here goes back to a writer, so held-out cases have no part in it.
    limits = replace(limits, cases=on_side(limits.cases, "train"))
    takes = [first := _take(run, evidence, proposal, limits)]
    if not first.is_good and (first.faults or first.failures) and proposal.action == "improve_skill":
        run.say("the edit falls short on the training cases; amending it")
        with suppress(UnusableReplyError):
            amended = amend(run.models, evidence, proposal, first.faults, first.failures)
            takes.append(_take(run, evidence, amended, limits))
    return max(takes, key=lambda take: take.merit)


def _take(run: Run, evidence: Evidence, proposal: Proposal, limits: Limits) -> Take:
    candidate = Candidate(evidence.skill, proposal)
    if faults := static_faults(candidate, limits):
        return Take(proposal, faults)
    if not (sample := _sample(evidence, on_queries=proposal.action == "optimize_description")):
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


def _sample(evidence: Evidence, on_queries: bool) -> list[tuple[Case, Rollout]]:
    runs = [(case, rollout) for case, rollout in evidence.rollouts if case.is_query == on_queries]
    failed = [each for each in runs if each[1].grade.failed][:FAILED_CASES]
    # No more that can only fall than can rise, or an agent's luck would outweigh a real fix.
    return (
        failed + [each for each in runs if each[1].grade.passed][: min(PASSED_CASES, len(failed) - 1)]
        if failed
        else []
    )
