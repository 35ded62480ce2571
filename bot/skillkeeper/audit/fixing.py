"""The audit as `evolve` runs it: on HEAD, answering maintainers' commands, and recording its results."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from skillkeeper.audit.auditees import Audited, Auditee, audit_for_free
from skillkeeper.audit.auditing import Auditor
from skillkeeper.audit.claims import proven_together
from skillkeeper.audit.harmlessness import tried_on_cases
from skillkeeper.audit.reviser import revise
from skillkeeper.audit.stages import replacing, with_leads
from skillkeeper.cases.remarks import screened
from skillkeeper.cases.skill_drafts import SkillDrafts
from skillkeeper.errors import BudgetError, OutsideError, SkillError
from skillkeeper.models.client import UnusableReplyError
from skillkeeper.project.project import Project
from skillkeeper.state.audits import Answer, Audit, leads_of
from skillkeeper.state.feedback import Feedback
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.store import now
from skillkeeper.workshop import Workshop

_CONTENT = {
    "skill_digest",
    "findings",
    "guards",
    "packages",
    "unchecked",
    "read",
    "unread",
    "leads",
    "given_up",
}


def commands_for_audit(ledger: Ledger) -> list[Feedback]:
    """Those about a pull request that holds fixes."""
    last = ledger.audits[-1] if ledger.audits else None
    has_fixes = last and any(each.fix and not each.withheld for each in last.findings)
    return [each for each in ledger.fixes.requests if has_fixes and each in ledger.requests()]


class Fixer:
    def __init__(
        self, project: Project, workshop: Workshop, why_not: Callable[[str], str], keyless: bool, reads: bool
    ) -> None:
        """`why_not` says, for a skill's id, why nothing may be spent on it.

        `reads` says that a model may be paid to read, and not only to answer commands.
        """
        self.project, self.workshop, self.auditor = (
            project,
            workshop,
            Auditor(project, workshop, is_recorded=True),
        )
        self._why_not, self.keyless, self.reads = why_not, keyless, reads
        self.results: dict[str, Audited] = {}
        """By skill id."""
        self.recorded: set[str] = set()
        """The skills about which this run has learnt something."""

    def audit(self, skills: Sequence[Auditee]) -> None:
        project, workshop, auditees = self.project, self.workshop, []
        for each in skills:
            asked = commands_for_audit(Ledger.of(each.skill_id, project.state))
            auditees.append(replace(each, afresh=any(command.kind == "retest" for command in asked)))
        self._record(
            [self._answered(each) for each in audit_for_free(project, workshop, auditees, is_recorded=True)]
        )
        if self.reads and not self.keyless:
            self._investigate(list(self.results.values()), reads=True)

    def follow_leads(self, skill_id: str) -> bool:
        """Those that this run's drafting and rollouts left. Says whether the skill's fixes changed."""
        before = self.results.get(skill_id)
        if not before or (leads := leads_of(self.project.state, skill_id)) == before.leads:
            return False
        self._record([replace(before, leads=leads, audit=with_leads(before.target, before.audit, leads))])
        self._investigate([self.results[skill_id]], reads=False)
        return self.results[skill_id].fixed.skill.digest != before.fixed.skill.digest

    def _investigate(self, results: Sequence[Audited], reads: bool) -> None:
        due = []
        for each in (each for each in results if not each.target.unfixable):
            if not (obstacle := self._why_not(each.target.skill_id)):
                due.append(each)
            elif self.auditor.agenda_of(each, reads).sittings:
                self._record([replace(each, note=f"A model has still to audit it. {obstacle}")])
        try:
            for batch in self.auditor.with_model(due, reads):
                self._record(batch)
        except (BudgetError, OutsideError) as error:
            latest = (self.results[each.target.skill_id] for each in due)
            unfinished = (each for each in latest if self.auditor.agenda_of(each, reads).sittings)
            note = "A model has still to audit it."
            self._record(
                [replace(each, note=note, error=None if n else error) for n, each in enumerate(unfinished)]
            )

    def _answered(self, result: Audited) -> Audited:
        workshop, answers = self.workshop, []
        for command in commands_for_audit(result.ledger):
            if command.kind == "revise" and self.keyless:
                continue
            start = workshop.budget.total
            try:
                result, text = (
                    self._revised(result, command) if command.kind == "revise" else _retested(result)
                )
            except (BudgetError, OutsideError, SkillError) as error:
                return replace(result, note=f"A command was not answered. {error}", error=error)
            answers.append(Answer(key=command.key, text=text, is_final=not result.ledger.pending(False)))
            audit = result.audit.model_copy(update={"answers": tuple(answers)})
            spent = workshop.budget.since(start)
            result = replace(
                result, audit=self.auditor.paid_for(audit, spent) if command.kind == "revise" else audit
            )
        return result

    def _revised(self, result: Audited, command: Feedback) -> tuple[Audited, str]:
        if not (proposed := result.fixed.findings):
            return result, "No fix is left to revise."
        project, workshop, target = self.project, self.workshop, result.target
        [heard] = screened(
            [command], SkillDrafts.of(target.skill_id, target.folder, target.skill, project.state)
        )
        try:
            revised = revise(workshop.models, target, proposed, heard.text)
        except UnusableReplyError as error:
            return result, f"No revision could be proved, so the fixes are as they were. {error.cause}"
        dropped = (*result.audit.withdrawn, *(each.fix.id for each in revised.dropped if each.fix))
        audit = replacing(result.audit, revised.changed).model_copy(update={"withdrawn": dropped})
        audit = replacing(
            audit,
            proven_together(result.target, [each for each in audit.findings if each not in revised.dropped]),
        )
        return replace(result, audit=audit), revised.reply

    def _record(self, results: Sequence[Audited]) -> None:
        """An audit that says nothing new is not recorded."""
        project, news = self.project, []
        for result in results:
            result = tried_on_cases(
                self.workshop.for_skill(result.target.folder, result.target.skill_id),
                result,
                may_spend=not self.keyless,
            )
            audit, ledger = result.audit.model_copy(update={"at": now()}), result.ledger
            if not ledger.audits or _is_news(audit, ledger.audits[-1]):
                news.append(audit)
                ledger = replace(ledger, audits=(*ledger.audits, audit))
                self.recorded.add(audit.skill_id)
            # What was done and paid for is now on record, and must not be counted again.
            rest = Audit.model_validate(
                {name: getattr(audit, name) for name in (*_CONTENT, "skill_id", "commit")}
            )
            self.results[audit.skill_id] = replace(result, audit=rest, ledger=ledger)
        project.state.add(f"Record {len(news)} audits" if news[1:] else "Record an audit", *news)


def _is_news(audit: Audit, last: Audit) -> bool:
    differs = any(getattr(audit, name) != getattr(last, name) for name in _CONTENT)
    return differs or bool(audit.answers or audit.usage.calls)


def _retested(result: Audited) -> tuple[Audited, str]:
    held = len(result.fixed.findings)
    return result, f"Every proof was run again, and {held} {'fix holds' if held == 1 else 'fixes hold'}."
