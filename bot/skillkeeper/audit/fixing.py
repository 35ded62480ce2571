"""The audit as `evolve` runs it: on HEAD, with fixes tried on the skill's cases and results recorded."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace

from skillkeeper.audit.answers import answered, commands_for_audit
from skillkeeper.audit.auditees import Auditee, AuditResult
from skillkeeper.audit.auditor import Auditor
from skillkeeper.audit.free_steps import audit_for_free
from skillkeeper.audit.regression import tried_on_cases
from skillkeeper.audit.stages import with_leads
from skillkeeper.errors import BudgetError, OutsideError
from skillkeeper.parallel import in_parallel
from skillkeeper.progress import counting
from skillkeeper.project.project import Project
from skillkeeper.state.audits import Audit, leads_of
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.store import now
from skillkeeper.workshop import Workshop

_CONTENT = (
    *("skill_digest", "findings", "guards", "packages", "unchecked", "ignored"),
    *("read", "unread", "leads", "given_up", "unusable_runs"),
)
"""What an audit knows about a skill, as opposed to what was done and paid to learn it."""


class Fixer:
    """Call `check`, then `audit`. After that, several threads may follow leads, each for its own skill."""

    def __init__(
        self, project: Project, workshop: Workshop, why_not: Callable[[str], str], keyless: bool, reads: bool
    ) -> None:
        """`why_not` says, for a skill's id, why nothing may be spent on it.

        `reads` says that a model may be paid to read, and not only to answer commands.
        """
        self._state, self._workshop = project.state, workshop
        self._why_not, self._keyless, self._reads = why_not, keyless, reads
        self._recording = threading.Lock()
        self.auditor = Auditor(project, workshop, is_recorded=True)
        self.results: dict[str, AuditResult] = {}
        """By skill id."""
        self.recorded: set[str] = set()
        """The skills about which this run has learnt something."""

    def check(self, skills: Sequence[Auditee]) -> None:
        """Takes the steps that need no model, and answers maintainers' commands."""

        def finish(result: AuditResult) -> AuditResult:
            own = self._workshop_of(result)
            return self._tried(answered(self._state, None if self._keyless else own.models, result))

        auditees = [replace(each, afresh=self._is_to_be_retested(each)) for each in skills]
        checked = audit_for_free(self._state, self._workshop, auditees, is_recorded=True)
        with counting("recording the checks", len(checked), "skill") as count:
            job = count.each(finish, lambda each: each.target.folder.name)
            self._record(*in_parallel(job, checked, self._workshop.config.models.concurrency))

    def audit(self, skills: Sequence[Auditee]) -> None:
        """Has a model read skills that were checked."""
        if self._reads and not self._keyless:
            self._investigate([self.results[each.skill_id] for each in skills], reads=True)

    def follow_leads(self, skill_id: str) -> bool:
        """Those that this run's drafting and rollouts left. Says whether the skill's fixes changed."""
        before = self.results.get(skill_id)
        if not before or (leads := leads_of(self._state, skill_id)) == before.leads:
            return False
        self._finish(replace(before, leads=leads, audit=with_leads(before.target, before.audit, leads)))
        self._investigate([self.results[skill_id]], reads=False)
        return self.results[skill_id].fixed.skill.digest != before.fixed.skill.digest

    def _is_to_be_retested(self, skill: Auditee) -> bool:
        commands = commands_for_audit(Ledger.of(skill.skill_id, self._state))
        return any(each.kind == "retest" for each in commands)

    def _investigate(self, results: Sequence[AuditResult], reads: bool) -> None:
        due = []
        for each in (each for each in results if not each.target.unfixable):
            if not (obstacle := self._why_not(each.target.skill_id)):
                due.append(each)
            elif self.auditor.pending(each, reads).sittings:
                self._finish(replace(each, note=obstacle))
        try:
            self.auditor.audit(due, self._finish, reads)
        except (BudgetError, OutsideError) as error:
            latest = (self.results[each.target.skill_id] for each in due)
            for number, each in enumerate(it for it in latest if self.auditor.pending(it, reads).sittings):
                self._finish(
                    replace(each, note="A model has still to audit it.", error=None if number else error)
                )

    def _workshop_of(self, result: AuditResult) -> Workshop:
        return self._workshop.for_skill(result.target.folder, result.target.skill_id)

    def _tried(self, result: AuditResult) -> AuditResult:
        return tried_on_cases(self._workshop_of(result), result, may_spend=not self._keyless)

    def _finish(self, result: AuditResult) -> None:
        self._record(self._tried(result))

    def _record(self, *results: AuditResult) -> None:
        """An audit that says nothing new is not recorded."""
        news = []
        with self._recording:
            for result in results:
                audit, ledger = result.audit.model_copy(update={"at": now()}), result.ledger
                if not ledger.audits or _is_news(audit, ledger.audits[-1]):
                    news.append(audit)
                    ledger = replace(ledger, audits=(*ledger.audits, audit))
                    self.recorded.add(audit.skill_id)
                # What was done and paid for is now on record, and must not be counted again.
                known = {name: getattr(audit, name) for name in (*_CONTENT, "skill_id", "commit")}
                self.results[audit.skill_id] = replace(
                    result, audit=Audit.model_validate(known), ledger=ledger
                )
            self._state.add(f"Record {len(news)} audits" if news[1:] else "Record an audit", *news)


def _is_news(audit: Audit, last: Audit) -> bool:
    differs = any(getattr(audit, name) != getattr(last, name) for name in _CONTENT)
    return differs or bool(audit.answers or audit.usage.calls)
