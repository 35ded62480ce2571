"""One round: roll out, learn from the failures, draw on experience, gate, attribute."""

from collections.abc import Sequence
from dataclasses import dataclass

from skillkeeper.evolvers.evolver import Evidence, Evolver
from skillkeeper.evolvers.reviser import revise
from skillkeeper.experience.attribution import attribute
from skillkeeper.gate.candidate import Candidate
from skillkeeper.gate.decision import Gate
from skillkeeper.gate.static import Limits
from skillkeeper.redaction import redacted
from skillkeeper.rounds.run import Run
from skillkeeper.rounds.subject import Subject
from skillkeeper.rounds.supplies import roll_out_training, with_experience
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
        evidence = Evidence(
            skill, roll_out_training(run, subject, skill), ledger, subject.references, record.number
        )
        failed = len(evidence.failures) + len(evidence.misrouted)
        record = record.noting(training_cases=len(evidence.rollouts), training_failures=failed)
        if not failed and not subject.setup.shortening:
            return record.noting(ending="all_pass", reason="The student passes every training case.")

        findings = evolver.propose(evidence)
        record, own = record.noting(lessons=findings.lessons), findings.proposal
        if own is None:
            return record.noting(
                ending="no_recovery", reason="The teacher could not pass the failed cases either."
            )
        if own.action == "skip":
            return record.noting(
                ending="skipped", reason=f"The writer found nothing to change: {own.problem}"
            )

        proposal, experience = with_experience(run, subject, skill, own, findings.lessons, ledger)
        record = self._gated(record.noting(experience=experience), proposal)
        f_v = {"accepted": 1, "too_few_cases": 0, "skipped": 0}.get(record.ending, -1)
        moved = Attention(before=ledger.weight, f_s=source_feedback(record.attributions), f_v=f_v)
        return record.noting(attention=moved) if experience else record

    def again(self, record: Round, earlier: Round) -> Round:
        """A proposal that is still open is measured on the new inputs, rather than written anew."""
        assert earlier.proposal is not None
        return self._gated(_in_place_of(record, [earlier]), earlier.proposal)

    def revised(self, record: Round, earlier: Sequence[Round], requests: Sequence[str]) -> Round:
        proposal = revise(self.run.models, self.skill, earlier, requests)
        return self._gated(_in_place_of(record, earlier), proposal)

    def _gated(self, record: Round, proposal: Proposal) -> Round:
        run, setup, candidate = self.run, self.subject.setup, Candidate(self.skill, proposal)
        if not candidate.changes:
            return record.noting(ending="skipped", reason="The edits change nothing.")
        earlier = self.ledger.on(setup.inputs)
        limits = Limits(
            self.subject.cases,
            earlier,
            self.ledger.accepted,
            may_edit_scripts=run.config.may_edit_scripts,
            refused=self.ledger.refused,
            objections=[each.text for each in self.ledger.remarks if each.kind == "comment"],
        )
        gate = Gate(run.models, run.runner, run.say, run.config.stages.review)
        decision = gate.decide(candidate, limits, self.level, label=setup.inputs)
        return record.noting(
            **vars(decision),
            # Edits that failed the static checks may hold a secret, and the ledger is pushed.
            proposal=None if decision.ending == "failed_checks" else proposal,
            candidate_digest=candidate.skill.digest,
            diff=redacted(candidate.diff),
            tokens_added=candidate.tokens_added,
            attributions=tuple(attribute(sourced, candidate.changes) for sourced in proposal.edits),
        )


def _in_place_of(record: Round, earlier: Sequence[Round]) -> Round:
    replaced = tuple(round_id for each in earlier for round_id in (each.id, *each.replaces))
    return record.noting(
        replaces=replaced, **{name: getattr(earlier[0], name) for name in _KEPT_FROM_EARLIER}
    )
