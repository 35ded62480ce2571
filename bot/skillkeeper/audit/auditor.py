"""The steps of an audit that take a model, for as many skills as the budget covers."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from skillkeeper.audit.admission import AuditJob, run_within_budget
from skillkeeper.audit.auditees import AuditResult
from skillkeeper.audit.cost import draws_on_bank, expected_cost, largest_call
from skillkeeper.audit.guidance import CHANGES_SHOWN, latest_changes, select_lessons
from skillkeeper.audit.stages import PendingAudit, audit_with_model
from skillkeeper.audit.target import Target
from skillkeeper.config import ModelsConfig, Role
from skillkeeper.errors import BudgetError, OutsideError, SkillError
from skillkeeper.experience.attribution import sign_of
from skillkeeper.experience.library import Library
from skillkeeper.models.budget import Usage
from skillkeeper.models.unusable import is_unusable
from skillkeeper.processes.sandbox import probe_sandbox
from skillkeeper.progress import counted, stage
from skillkeeper.project.priority import priority_of
from skillkeeper.project.project import Project
from skillkeeper.records import digest
from skillkeeper.skills.skill import Skill
from skillkeeper.state.attention import Attention, source_feedback
from skillkeeper.state.audits import Audit
from skillkeeper.state.bank import Entry
from skillkeeper.state.findings import Fix
from skillkeeper.workshop import Workshop

ROLES: tuple[Role, ...] = ("writer", "reviewer")
MOST_UNUSABLE_RUNS = 3
"""After this many, a version of a skill is left alone until it or the models change."""


class Auditor:
    """Several threads may call it, each for skills of its own."""

    def __init__(self, project: Project, workshop: Workshop, is_recorded: bool) -> None:
        """`is_recorded` says that its audits go on the state branch."""
        self._project, self._workshop, self._is_recorded = project, workshop, is_recorded
        self._config = project.config
        # Rounds follow a recorded audit, and a student that cannot play should be known before any spend.
        needs_a_student = is_recorded and not self._config.agent.command
        self.roles: tuple[Role, ...] = ("student", *ROLES) if needs_a_student else ROLES
        self._unusable_in_this_run: set[str] = set()
        self._library: Library | None = None
        self._opening = threading.Lock()

    def audit(
        self, results: Sequence[AuditResult], done: Callable[[AuditResult], None], reads: bool = True
    ) -> None:
        """`done` gets each that had work for a model, on the thread that did it."""
        due = sorted((each for each in results if self.pending(each, reads).sittings), key=self._urgency)
        if not due:
            return
        probe_sandbox()
        if self._is_recorded:
            self._workshop.runner.toolbox.probe()
        self._workshop.models.probe(*self.roles)
        jobs = [self._job(each, self.pending(each, reads), done) for each in due]
        run_within_budget(jobs, self._config.models.concurrency, lambda: self._workshop.models.any_down)

    def pending(self, result: AuditResult, reads: bool = True) -> PendingAudit:
        if self._is_given_up(result):
            return PendingAudit((), ())
        updates = self._project.updates[result.target.skill_id][:CHANGES_SHOWN]
        changed = [change.path for each in updates for change in each.files]
        return PendingAudit.of(result.target, result.audit, result.leads, changed, reads)

    def _is_given_up(self, result: AuditResult) -> bool:
        if not self._is_recorded:  # a person asked for it
            return False
        is_hopeless = self._unusable_runs(result) >= MOST_UNUSABLE_RUNS and not result.target.afresh
        return is_hopeless or result.target.skill_id in self._unusable_in_this_run

    def _unusable_runs(self, result: AuditResult) -> int:
        return result.audit.unusable_runs if result.audit.given_up == self._attempt_at(result.target) else 0

    def _attempt_at(self, target: Target) -> str:
        return digest(target.skill.digest, [self._config.models.of(role) for role in ROLES])

    def _urgency(self, result: AuditResult) -> tuple[object, ...]:
        target, audit, earlier = result.target, result.audit, result.ledger.audits
        is_resumed = bool(audit.read and earlier and earlier[-1].skill_digest == audit.skill_digest)
        is_resumed &= not any(each.broken_by for each in audit.findings)
        return priority_of(self._project, target.skill_id, target.folder, audit).for_audit(is_resumed)

    def _job(
        self, result: AuditResult, pending: PendingAudit, done: Callable[[AuditResult], None]
    ) -> AuditJob:
        target = result.target
        own = self._workshop.for_skill(target.folder, target.skill_id if self._is_recorded else "")
        expected = expected_cost(self._config, pending.sittings)
        largest = largest_call(own.models, pending.sittings)

        def skip() -> None:
            refusal = own.budget.refusal_of(expected.plus(largest), "it")
            too_costly = refusal.cause if refusal else "the budget had no room for it."
            why = "a model went down." if own.models.any_down else too_costly
            done(replace(result, note=f"The audit by a model was skipped, as {why}"))

        return AuditJob(
            target.folder.name,
            own.budget,
            expected,
            largest,
            run=lambda: done(self._investigated(own, result, pending)),
            skip=skip,
        )

    def _investigated(self, own: Workshop, result: AuditResult, pending: PendingAudit) -> AuditResult:
        target, start = result.target, own.budget.total
        audit = result.audit.model_copy(update={"given_up": "", "unusable_runs": 0})
        fixed_weight = self._config.experience.attention
        weight, lessons = result.ledger.weight_under(fixed_weight), dict[str, Entry]()
        stage("a model is reading it for faults")
        try:
            lessons = self._lessons_for(own, target.skill) if any(pending.sittings) else {}
            updates = [each for each in self._project.updates[target.skill_id] if each.files]
            changes = latest_changes(self._project.repository, updates)
            for latest in audit_with_model(own.models, target, audit, pending, changes, lessons, weight):
                audit = latest
        except (BudgetError, OutsideError, SkillError) as error:
            unusable = is_unusable(error)
            if runs := self._unusable_runs(result) + unusable:
                audit = audit.model_copy(update={"given_up": self._attempt_at(target), "unusable_runs": runs})
            if unusable:
                self._unusable_in_this_run.add(target.skill_id)
            note = f"The audit was not finished. {error}"
            result = replace(result, note=note, error=result.error if unusable else error)
        new, spent = _new_fixes(result.audit, audit), own.budget.since(start)
        found = counted(len(audit.findings), "fault")
        fixes = counted(len(new), "new fix", "new fixes") if new else "no new fix"
        told = f"has found {found}, and wrote {fixes}" if audit.findings else "found no fault"
        stage(f"the audit {told} ({spent})")
        audit = _with_attention(audit, lessons, new if lessons and fixed_weight is None else [], weight)
        return replace(result, audit=paid_for(audit, self._config.models, spent))

    def _lessons_for(self, own: Workshop, skill: Skill) -> dict[str, Entry]:
        """The audit can do without them."""
        if not draws_on_bank(self._config):
            return {}
        try:
            with self._opening:
                has_starter = self._config.experience.has_starter
                self._library = self._library or Library(self._project.bank, has_starter)
                entries = list(self._library.entries.values())
            return select_lessons(own.models, entries, skill) if entries else {}
        except OutsideError as error:
            own.say(f"the audit goes on without advice from other skills' histories. {error.cause}")
            return {}


def paid_for(audit: Audit, models: ModelsConfig, spent: Usage) -> Audit:
    names = {role: models.of(role).name for role in ROLES}
    return audit.model_copy(update={"models": names, "usage": audit.usage.plus(spent)})


def _new_fixes(before: Audit, after: Audit) -> list[Fix]:
    known = {each.fix.id for each in before.findings if each.fix and not each.withheld}
    return [
        each.fix for each in after.findings if each.fix and not each.withheld and each.fix.id not in known
    ]


def _with_attention(audit: Audit, lessons: Mapping[str, Entry], fused: Sequence[Fix], weight: float) -> Audit:
    f_s = source_feedback([sign_of(each.sources) for each in fused])
    step = {
        "entries_selected": len(lessons),
        "fused": tuple(each.id for each in fused),
        "attention": Attention(before=weight, f_s=f_s, f_v=int(bool(fused))),
    }
    return audit.model_copy(update=step)
