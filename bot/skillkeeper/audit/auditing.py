"""Auditing with a model, for as many skills as the budget covers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from skillkeeper.audit.auditees import Audited, Auditee, audit_for_free, keep_unrecorded
from skillkeeper.audit.cost import expected_cost, largest_call
from skillkeeper.audit.guidance import CHANGES_SHOWN, latest_changes, select_lessons
from skillkeeper.audit.reading import parts_of
from skillkeeper.audit.stages import PendingAudit, audit_with_model
from skillkeeper.audit.target import Target
from skillkeeper.config import Role
from skillkeeper.errors import BudgetError, OutsideError, SkillError
from skillkeeper.experience.attribution import sign_of
from skillkeeper.experience.library import Library
from skillkeeper.models.budget import Usage
from skillkeeper.models.client import UnusableReplyError
from skillkeeper.parallel import in_parallel
from skillkeeper.processes.sandbox import probe_sandbox
from skillkeeper.project.places import without_copies
from skillkeeper.project.project import Project
from skillkeeper.project.promise import promise_of
from skillkeeper.records import digest
from skillkeeper.skills.skill import Skill
from skillkeeper.state.attention import Attention, source_feedback
from skillkeeper.state.audits import Audit
from skillkeeper.state.bank import Entry
from skillkeeper.workshop import Workshop

ROLES: tuple[Role, ...] = ("writer", "reviewer")


class Auditor:
    def __init__(self, project: Project, workshop: Workshop, is_recorded: bool) -> None:
        """`is_recorded` says that its audits go on the state branch."""
        self.project, self.workshop, self._is_recorded = project, workshop, is_recorded
        # Rounds follow a recorded audit, and a student that cannot play should be known before any spend.
        self.roles: tuple[Role, ...] = (
            ("student", *ROLES) if is_recorded and not project.config.agent.command else ROLES
        )

    def with_model(self, results: Sequence[Audited], reads: bool = True) -> Iterator[list[Audited]]:
        """Yields those that have work for a model, in batches that the budget should cover in full."""
        project, workshop = self.project, self.workshop
        agendas = [(each, self.agenda_of(each, reads)) for each in results]
        waiting = sorted(((each, agenda) for each, agenda in agendas if agenda.sittings), key=self._urgency)
        if waiting:
            probe_sandbox()
            if self._is_recorded:
                workshop.runner.toolbox.probe()
            workshop.models.probe(*self.roles)
        while waiting and not workshop.models.any_down:
            batch, promised = list[tuple[Audited, PendingAudit]](), Usage()
            for each in waiting:
                with_it = promised.plus(expected_cost(project.config, sittings := each[1].sittings))
                fits = workshop.budget.covers(with_it.plus(largest_call(workshop.models, sittings)))
                if fits and len(batch) < project.config.models.concurrency:
                    batch, promised = [*batch, each], with_it
            if not batch:
                break
            waiting = [each for each in waiting if not any(each is it for it in batch)]
            yield in_parallel(lambda job: self._investigated(*job), batch, len(batch))
        why = "A model went down" if workshop.models.any_down else "The budget did not reach it"
        yield [replace(each, note=f"{why}, so a model has still to audit it.") for each, _ in waiting]

    def agenda_of(self, result: Audited, reads: bool = True) -> PendingAudit:
        is_retried = not self._is_recorded or result.target.afresh
        if result.audit.given_up == self._attempt_at(result.target) and not is_retried:
            return PendingAudit((), ())
        updates = self.project.updates[result.target.skill_id][:CHANGES_SHOWN]
        changed = [change.path for each in updates for change in each.files]
        return PendingAudit.of(result.target, result.audit, result.leads, changed, reads)

    def _attempt_at(self, target: Target) -> str:
        return digest(target.skill.digest, [self.project.config.models.of(role) for role in ROLES])

    def _urgency(self, job: tuple[Audited, PendingAudit]) -> tuple[object, ...]:
        """The rest of a large skill waits until the others have had their first reading."""
        target, audit, earlier = job[0].target, job[0].audit, job[0].ledger.audits
        is_resumed = bool(audit.read and earlier and earlier[-1].skill_digest == audit.skill_digest)
        is_resumed &= not any(each.broken_by for each in audit.findings)
        promise = promise_of(self.project, target.skill_id, target.folder, audit)
        return promise.is_internal, is_resumed, promise

    def _investigated(self, result: Audited, agenda: PendingAudit) -> Audited:
        project, target, audit = self.project, result.target, result.audit
        workshop = self.workshop.for_skill(target.folder, target.skill_id if self._is_recorded else "")
        start = workshop.budget.total
        weight, lessons = result.ledger.weight_under(project.config.experience.attention), dict[str, Entry]()
        workshop.say("auditing with a model")
        try:
            lessons = self._lessons_for(workshop, target.skill) if any(agenda.sittings) else {}
            updates = [each for each in project.updates[target.skill_id] if each.files]
            changes = latest_changes(project.repository, updates)
            for latest in audit_with_model(workshop.models, target, audit, agenda, changes, lessons, weight):
                audit = latest
        except UnusableReplyError as error:
            audit = audit.model_copy(update={"given_up": self._attempt_at(target)})
            result = replace(result, note=f"The audit was not finished. {error}")
        except (BudgetError, OutsideError, SkillError) as error:
            result = replace(result, note=f"The audit was not finished. {error}", error=error)
        before = {each.fix.id for each in result.audit.findings if each.fix and not each.withheld}
        new = [
            each.fix
            for each in audit.findings
            if each.fix and not each.withheld and each.fix.id not in before
        ]
        fused = new if lessons and project.config.experience.attention is None else []
        f_s = source_feedback([sign_of(each.sources) for each in fused])
        spent = workshop.budget.since(start)
        workshop.say(f"{len(audit.findings)} found, {len(new)} newly fixed, for {spent}")
        step = {
            "entries_selected": len(lessons),
            "fused": tuple(each.id for each in fused),
            "attention": Attention(before=weight, f_s=f_s, f_v=int(bool(fused))),
        }
        return replace(result, audit=self.paid_for(audit, spent).model_copy(update=step))

    def paid_for(self, audit: Audit, spent: Usage) -> Audit:
        models = {role: self.project.config.models.of(role).name for role in ROLES}
        return audit.model_copy(update={"models": models, "usage": audit.usage.plus(spent)})

    def _lessons_for(self, workshop: Workshop, skill: Skill) -> dict[str, Entry]:
        """The audit can do without them."""
        try:
            return select_lessons(workshop.models, self._entries, skill) if self._entries else {}
        except OutsideError as error:
            workshop.say(f"no bank entry was selected. {error.cause}")
            return {}

    @cached_property
    def _entries(self) -> list[Entry]:
        config = self.project.config
        library = Library(self.project.bank, config.experience.starter)
        return list(library.entries.values()) if config.stages.experience else []


def audit_unrecorded(
    project: Project,
    workshop: Workshop,
    auditees: Sequence[Auditee],
    keyless: bool,
    seen: Mapping[str, Skill],
) -> list[Audited]:
    """For a working tree or a pull request. `seen` has, by folder, a version that is not to be read."""
    results = {
        each.target.folder.path: each
        for each in audit_for_free(project, workshop, auditees, is_recorded=False)
    }
    if keyless:
        return list(results.values())
    distinct = {each.path for each in without_copies([each.folder for each in auditees])}
    due = [_as_if_read(each, seen.get(path)) for path, each in results.items() if path in distinct]
    for batch in Auditor(project, workshop, is_recorded=False).with_model(due):
        for each in batch:
            results[each.target.folder.path] = each
            if not seen:
                keep_unrecorded(each)
    return list(results.values())


def _as_if_read(result: Audited, skill: Skill | None) -> Audited:
    read = (*result.audit.read, *(part.id for part in (parts_of(skill) if skill else ())))
    return replace(result, audit=result.audit.model_copy(update={"read": read}))
