"""The steps of an audit that need no model, for many skills at once."""

from collections.abc import Sequence

from skillkeeper.audit.auditees import Auditee, AuditResult
from skillkeeper.audit.cached import cached_audit
from skillkeeper.audit.stages import audit_without_model
from skillkeeper.audit.target import Target
from skillkeeper.errors import UsageError
from skillkeeper.parallel import in_parallel
from skillkeeper.processes.sandbox import probe_sandbox
from skillkeeper.progress import counted, counting, doing, say
from skillkeeper.skills.checks import SkillReport, check_skills
from skillkeeper.state.audits import Audit, Lead, leads_of
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.store import State
from skillkeeper.workshop import Workshop

SKILLS_AT_ONCE = 4
"""They wait for installers and sandboxes."""
_PAID_FOR = ("models", "entries_selected", "fused", "attention", "usage")


def audit_for_free(
    state: State, workshop: Workshop, auditees: Sequence[Auditee], is_recorded: bool
) -> list[AuditResult]:
    """`is_recorded` says that the audits will go on the state branch."""
    if not auditees:
        return []
    say(f"checking {counted(len(auditees), 'skill')} without a model")
    with doing("checking the skills' files"):
        reports = check_skills([each.folder for each in auditees])
    no_sandbox = _lack_of_sandbox()

    def examine(job: tuple[Auditee, SkillReport]) -> AuditResult:
        auditee, report = job
        ledger, leads = Ledger.of(auditee.skill_id, state), leads_of(state, auditee.skill_id)
        target = Target(
            **vars(auditee),
            commit=auditee.repository.commit_of("HEAD") or "0",
            environment=workshop.environments.of(auditee.folder),
            fixes=ledger.fixes,
            may_edit_scripts=workshop.config.may_edit_scripts,
            no_sandbox=no_sandbox,
            check=workshop.config.check,
        )
        with doing("trying its examples and scripts"):
            audit = _from_the_latest(target, report, ledger, leads, is_recorded)
        return AuditResult(target, audit, ledger, leads)

    with counting("checking without a model", len(auditees), "skill") as count:
        job = count.each(examine, lambda pair: pair[0].folder.name)
        return in_parallel(job, zip(auditees, reports, strict=True), SKILLS_AT_ONCE)


def _from_the_latest(
    target: Target, report: SkillReport, ledger: Ledger, leads: Sequence[Lead], is_recorded: bool
) -> Audit:
    """The latest audit may be one that the `audit` command left in the cache."""
    recorded, cached = ledger.audits[-1] if ledger.audits else None, cached_audit(target)
    if (
        cached is None
        or (is_recorded and cached.skill_digest != target.skill.digest)
        or (recorded and recorded.at > cached.at)
    ):
        return audit_without_model(target, report, recorded, leads)
    paid = {name: getattr(cached, name) for name in _PAID_FOR}
    return audit_without_model(target, report, cached, leads).model_copy(update=paid)


def _lack_of_sandbox() -> str:
    try:
        probe_sandbox()
    except UsageError as error:
        return str(error)
    return ""
