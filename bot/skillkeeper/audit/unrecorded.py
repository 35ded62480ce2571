"""The audit as `audit` and `review` run it: on a working tree or a pull request, with nothing recorded."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from skillkeeper.audit.auditees import Auditee, AuditResult
from skillkeeper.audit.auditor import ROLES, Auditor
from skillkeeper.audit.cached import cache_audit
from skillkeeper.audit.free_steps import audit_for_free
from skillkeeper.audit.reading import parts_of
from skillkeeper.models.keys import require_keys
from skillkeeper.project.places import without_copies
from skillkeeper.project.project import Project
from skillkeeper.skills.skill import Skill
from skillkeeper.workshop import Workshop


def audit_unrecorded(
    project: Project,
    workshop: Workshop,
    auditees: Sequence[Auditee],
    keyless: bool,
    seen: Mapping[str, Skill],
) -> list[AuditResult]:
    """`seen` has, by folder, a version that is not to be read."""
    if auditees and not keyless:
        require_keys(project.config.models, *ROLES)
    checked = audit_for_free(project.state, workshop, auditees, is_recorded=False)
    if keyless:
        return checked
    results = {each.target.folder.path: each for each in checked}

    def keep(result: AuditResult) -> None:
        results[result.target.folder.path] = result
        if not seen:
            cache_audit(result.target, result.audit)

    distinct = without_copies([each.folder for each in auditees])
    due = [_as_if_read(results[each.path], seen.get(each.path)) for each in distinct]
    Auditor(project, workshop, is_recorded=False).audit(due, keep)
    return list(results.values())


def _as_if_read(result: AuditResult, skill: Skill | None) -> AuditResult:
    read = (*result.audit.read, *(part.id for part in (parts_of(skill) if skill else ())))
    return replace(result, audit=result.audit.model_copy(update={"read": read}))
