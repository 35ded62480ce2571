"""One round: roll out, learn from the failures, draw on experience, gate, attribute."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from skillkeeper.evolvers.evolver import Evidence, Evolver
from skillkeeper.evolvers.reviser import revise
from skillkeeper.experience.attribution import attribute
from skillkeeper.gate.candidate import Candidate
from skillkeeper.gate.static import Limits
from skillkeeper.models.client import UnusableReplyError
from skillkeeper.redaction import redacted
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.rounds.headstart import baseline_meanwhile
from skillkeeper.rounds.offshoot import try_offshoot
from skillkeeper.rounds.rehearsal import rehearse
from skillkeeper.rounds.repair import repair, worth_repairing
from skillkeeper.rounds.run import Run
from skillkeeper.rounds.subject import Subject
from skillkeeper.rounds.supplies import roll_out_training, with_experience
from skillkeeper.skills.cases import on_side
from skillkeeper.skills.edits import EditError, apply_edits
from skillkeeper.skills.skill import Skill
from skillkeeper.state.attention import Attention, source_feedback
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.proposal import Proposal
from skillkeeper.state.rounds import Round

_KEPT_FROM_EARLIER = ("training_cases", "training_failures", "lessons", "experience", "attention")


@dataclass(frozen=True)
class Play:
    run: Run
    subject: Subject
    skill: Skill
    ledger: Ledger
    level: float

    def afresh(self, record: Round, evolver: Evolver) -> Round:
        run, subject, skill, ledger = self.run, self.subject, self.skill, self.ledger
        rollouts = roll_out_training(run, subject, skill, ledger)
        evidence = Evidence(skill, rollouts, ledger, subject.references, record.number)
        failed = len(evidence.failures) + len(evidence.misrouted)
        record = record.noting(training_cases=len(evidence.rollouts), training_failures=failed)
        if not failed and not subject.setup.shortening:
            return record.noting(ending="all_pass", reason="The student passes every training case.")

        held_out = on_side(subject.tasks, "held-out") if evidence.failures else ()
        with baseline_meanwhile(run, skill, held_out) as baseline:
            record, proposal = self._proposed(record, evidence, evolver)
        record = self._gated(record, proposal, baseline) if proposal else record

        f_v = {"accepted": 1, "too_few_cases": 0, "skipped": 0}.get(record.ending, -1)
        moved = Attention(before=record.attention.before, f_s=source_feedback(record.attributions), f_v=f_v)
        is_learning = record.experience and run.config.experience.attention is None
        return record.noting(attention=moved) if is_learning else record

    def _proposed(self, record: Round, evidence: Evidence, evolver: Evolver) -> tuple[Round, Proposal | None]:
        """With no proposal, the record has its ending."""
        run, earlier = self.run, worth_repairing(self._limits.earlier, self.skill)
        proposal = (
            repair(run, evidence, earlier.proposal, self.subject.training)
            if earlier and earlier.proposal
            else None
        )
        if earlier and proposal:
            record = record.noting(lessons=earlier.lessons, experience=earlier.experience)
        else:
            record, proposal = self._written(record, evidence, evolver)
        if not proposal or not run.config.stages.rehearsal or not Candidate(self.skill, proposal).changes:
            return record, proposal
        take = rehearse(run, evidence, proposal, self._limits)
        return record.noting(rehearsal=take.result), take.proposal

    def _written(self, record: Round, evidence: Evidence, evolver: Evolver) -> tuple[Round, Proposal | None]:
        run, findings = self.run, evolver.propose(evidence)
        record, own = record.noting(lessons=findings.lessons), findings.proposal
        if findings.new_skill:
            decision, diff = try_offshoot(run, self.subject, self.skill, findings.new_skill, self.level)
            return record.noting(**vars(decision), diff=diff), None
        if own is None:
            reason = "The teacher could not pass the failed cases either."
            return record.noting(ending="no_recovery", reason=reason), None
        if own.action == "skip":
            return record.noting(
                ending="skipped", reason=f"The writer found nothing to change: {own.problem}"
            ), None
        _require_applicable(self.skill, own)

        proposal, experience = with_experience(run, self.subject, self.skill, own, findings.gaps, self.ledger)
        return record.noting(experience=experience), proposal

    def again(self, record: Round, earlier: Round) -> Round:
        """A proposal that is still open is measured on the new inputs, rather than written anew."""
        assert earlier.proposal is not None
        return self._gated(_in_place_of(record, [earlier]), earlier.proposal)

    def revised(self, record: Round, earlier: Sequence[Round], requests: Sequence[str]) -> Round:
        proposal = revise(self.run.models, self.skill, earlier, requests)
        return self._gated(_in_place_of(record, earlier), proposal)

    @property
    def _limits(self) -> Limits:
        return Limits(
            self.subject.cases,
            self.ledger.on(self.subject.setup.inputs),
            self.ledger.accepted,
            may_edit_scripts=self.run.config.may_edit_scripts,
            refused=self.ledger.refused,
            objections=[each.text for each in self.ledger.remarks if each.kind == "comment"],
        )

    def _gated(
        self, record: Round, proposal: Proposal, baseline: Mapping[str, Rollout] | None = None
    ) -> Round:
        run, candidate = self.run, Candidate(self.skill, proposal)
        if not candidate.changes:
            return record.noting(ending="skipped", reason="The edits change nothing.")
        gate = run.gate(baseline)
        decision = gate.decide(
            candidate, self._limits, self.level, self.subject.setup.inputs, record.rehearsal
        )
        return record.noting(
            **vars(decision),
            # Edits that failed the static checks may hold a secret, and the ledger is pushed.
            proposal=None if decision.ending == "failed_checks" else proposal,
            candidate_digest=candidate.skill.digest,
            diff=redacted(candidate.diff),
            tokens_added=candidate.tokens_added,
            attributions=tuple(attribute(sourced, candidate.changes) for sourced in proposal.edits),
        )


def _require_applicable(skill: Skill, own: Proposal) -> None:
    """Another package's evolver may not have checked."""
    try:
        apply_edits(skill, (sourced.edit for sourced in own.edits))
    except EditError as error:
        raise UnusableReplyError(f"The evolver's edits do not apply: {error}.", "") from error


def _in_place_of(record: Round, earlier: Sequence[Round]) -> Round:
    replaced = tuple(round_id for each in earlier for round_id in (each.id, *each.replaces))
    return record.noting(
        replaces=replaced, **{name: getattr(earlier[0], name) for name in _KEPT_FROM_EARLIER}
    )
