"""One step of the search: the evolver writes an edit, which is fused with experience and checked."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, reduce

from skillkeeper.errors import ReplyError
from skillkeeper.evolve.search import Runs
from skillkeeper.evolve.tidy import combined
from skillkeeper.evolvers.describer import Describer
from skillkeeper.evolvers.evolver import Evidence, Evolver, Findings, FirstOf, NewSkill
from skillkeeper.evolvers.mender import Mender
from skillkeeper.evolvers.registry import evolver_named
from skillkeeper.evolvers.shortener import Shortener
from skillkeeper.experience.attribution import attribute
from skillkeeper.experience.fusion import fuse
from skillkeeper.experience.selection import select
from skillkeeper.experience.supply import ExperienceSupply
from skillkeeper.gate.candidate import Candidate
from skillkeeper.gate.static import Limits, room_for, static_faults
from skillkeeper.models.unusable import is_unusable
from skillkeeper.progress import counted, explain, stage
from skillkeeper.redaction import redacted
from skillkeeper.skills.edits import EditError, apply_edits
from skillkeeper.skills.skill import Skill
from skillkeeper.state.attention import Attention, moved, source_feedback
from skillkeeper.state.bank import Entry
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.proposal import Proposal
from skillkeeper.state.steps import SearchStep, StepEnding
from skillkeeper.workshop import Workshop


@dataclass(frozen=True)
class StepWriter:
    workshop: Workshop
    experience: ExperienceSupply
    skill_id: str
    round_number: int
    start: Skill
    ledger: Ledger
    references: Mapping[str, str]
    limits: Limits
    """With training cases only, since what the checks say goes back to the writer."""
    spare: Callable[[], float]
    new_skills: list[NewSkill] = field(default_factory=list)
    """Those that the evolver would rather write than edit this one."""

    def __call__(self, skill: Skill, runs: Runs, earlier: Sequence[SearchStep]) -> SearchStep:
        room = room_for(self.start, self.limits) - (skill.tokens - self.start.tokens)
        evidence = Evidence(
            skill,
            runs,
            self.ledger,
            self.references,
            self.round_number,
            earlier=earlier,
            room=room,
            training=self.limits.cases,
            spare=self.spare(),
        )
        cases = tuple(case.id for case, rollout in runs if rollout.grade.failed)
        failed = "still failed" if earlier else "failed"
        stage(f"writing edit {len(earlier) + 1}, for {counted(len(cases), 'case')} that {failed}")
        self.experience.warm_up(self.workshop)
        return self._step(self._evolver, evidence).model_copy(update={"cases": cases})

    @cached_property
    def _evolver(self) -> Evolver:
        """Made once, so that it can remember from one step to the next."""
        config, models = self.workshop.config, self.workshop.models
        menders: list[Evolver] = [Mender(models)] * config.may_edit_scripts
        return FirstOf([*menders, evolver_named(config.evolver)(self.workshop), Describer(models)])

    def shorten(self) -> SearchStep:
        evidence = Evidence(self.start, (), self.ledger, self.references, self.round_number)
        return self._step(Shortener(self.workshop.models), evidence)

    def _step(self, evolver: Evolver, evidence: Evidence) -> SearchStep:
        try:
            findings = evolver.propose(evidence)
        except ReplyError as error:
            if not is_unusable(error):
                raise
            return SearchStep(ending="unusable_reply", reason=error.cause)
        if lack := self._why_there_is_no_edit(findings, evidence):
            return SearchStep(ending=lack[0], reason=lack[1], lessons=findings.lessons)
        assert findings.proposal is not None
        own, weight = findings.proposal, self._weight(evidence.earlier)
        fused, entries = self._fused(own, findings.gaps, evidence, weight)
        step = self._step_with(fused, findings, entries, evidence, weight)
        if step.ending == "failed_checks" and fused != own:
            explain("leaving out the advice from past changes, as with it the edit broke a rule")
            return self._step_with(own, findings, entries, evidence, weight)
        return step

    def _step_with(
        self,
        proposal: Proposal,
        findings: Findings,
        entries: dict[str, Entry],
        evidence: Evidence,
        weight: float,
    ) -> SearchStep:
        is_learning = self.workshop.config.experience.attention is None
        candidate = Candidate(evidence.skill, proposal)
        attributions = tuple(attribute(each, candidate.changes) for each in proposal.edits)
        step = SearchStep(
            lessons=findings.lessons,
            experience=entries,
            proposal=proposal,
            attributions=attributions,
            diff=redacted(candidate.diff),
            attention=Attention(before=weight, f_s=source_feedback(attributions) if entries else 0),
            moves_attention=bool(entries) and is_learning,
        )
        return self._checked(step, evidence)

    def _why_there_is_no_edit(self, findings: Findings, evidence: Evidence) -> tuple[StepEnding, str] | None:
        if findings.new_skill:
            self.new_skills.append(findings.new_skill)
            return "skipped", "The writer would rather add a skill than edit this one."
        if findings.proposal is None:
            reason = "The stronger (teacher) model gave no passing run of the failed cases to learn from."
            return "no_recovery", reason
        if findings.proposal.action == "skip":
            seen = findings.proposal.problem
            verdict = "The model that writes edits judged that no change to the skill would help."
            return "skipped", f"{verdict} It said: {seen}"
        try:  # another package's evolver may not have checked
            apply_edits(evidence.skill, (each.edit for each in findings.proposal.edits))
        except EditError as error:
            return "unusable_reply", f"The evolver's edits do not apply: {error}."
        return None

    def _fused(
        self, own: Proposal, gaps: Sequence[str], evidence: Evidence, weight: float
    ) -> tuple[Proposal, dict[str, Entry]]:
        """The proposal stands by itself when no entry is chosen, or the model cannot choose or fuse."""
        if own.action == "shorten":
            return own, {}
        models, moves = (
            self.workshop.models,
            [e.attention.feedback for e in evidence.earlier if e.attention.f_v],
        )
        bank = self.experience.entries(self.workshop, self.skill_id)
        with suppress(ReplyError):
            feedback = moves[-1] if moves else self.ledger.last_feedback
            if chosen := select(models, bank, evidence.skill, own, gaps, feedback):
                stage(f"adding advice from past changes to the edit ({len(chosen)} of {len(bank):,} entries)")
                return fuse(models, evidence.skill, own, chosen, weight, evidence.room), chosen
        return own, {}

    def _weight(self, earlier: Sequence[SearchStep]) -> float:
        start = self.ledger.weight_under(self.workshop.config.experience.attention)
        return reduce(moved, (each.attention.feedback for each in earlier), start)

    def _checked(self, step: SearchStep, evidence: Evidence) -> SearchStep:
        """The limits are on the whole change, so the kept steps count too."""
        assert step.proposal is not None
        kept = [each for each in evidence.earlier if each.kept]
        whole = combined([*kept, step.settled(True, 0, 0)]).proposal
        assert whole is not None
        is_description = step.proposal.action == "optimize_description"
        ending: StepEnding
        if not Candidate(evidence.skill, step.proposal).changes:
            ending, reason = "skipped", "The edits change nothing."
        elif faults := static_faults(Candidate(self.start, whole), self.limits):
            ending, reason = "failed_checks", " ".join(faults)
        elif is_description != bool(evidence.misrouted):
            ending, reason = "skipped", "Only trigger queries measure a description, and only cases the rest."
        else:
            return step
        # Edits that failed the checks may hold a secret, and the ledger is pushed.
        return step.model_copy(update={"ending": ending, "reason": reason, "proposal": None})
