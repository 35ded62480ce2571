"""The skills to be audited, and the steps of their audits that cost nothing."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from skillkeeper.audit.stages import audit_without_model
from skillkeeper.audit.target import Target
from skillkeeper.cache import Cache
from skillkeeper.errors import SkillError, SkillkeeperError, UsageError
from skillkeeper.git.repository import Repository
from skillkeeper.parallel import in_parallel
from skillkeeper.processes.sandbox import probe_sandbox
from skillkeeper.project.built import how_it_is_built
from skillkeeper.project.project import Project
from skillkeeper.records import digest
from skillkeeper.skills.checks import Problem, check_skills
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.skill import Skill
from skillkeeper.state.audits import Audit, Lead, leads_of
from skillkeeper.state.fixes import Fixed, Fixes
from skillkeeper.state.ledger import Ledger
from skillkeeper.workshop import Workshop

_UNRECORDED = "unrecorded-audits"
SKILLS_AT_ONCE = 4
"""In the free steps, which wait for installers and sandboxes."""


@dataclass(frozen=True)
class Auditee:
    skill_id: str
    folder: SkillFolder
    skill: Skill
    repository: Repository
    unfixable: str = ""
    afresh: bool = False


@dataclass(frozen=True)
class Audited:
    target: Target
    audit: Audit
    ledger: Ledger
    leads: Sequence[Lead]
    note: str = ""
    """Why a model did not do all that there was to do."""
    error: SkillkeeperError | None = None

    @property
    def fixed(self) -> Fixed:
        return Fixes((*self.ledger.audits, self.audit), self.ledger.feedback).on(self.target.skill)


def auditees_among(
    project: Project, folders: Sequence[SkillFolder]
) -> tuple[list[Auditee], dict[str, SkillError]]:
    """And, by folder, why each of the others cannot be read."""
    auditees, unreadable = [], {}
    for folder in folders:
        try:
            built = how_it_is_built(skill := folder.load(), folder, (), project.history)
        except SkillError as error:
            unreadable[folder.path] = error
        else:
            skill_id = project.history.ids.get(folder.path, "uncommitted")
            auditees.append(Auditee(skill_id, folder, skill, project.repository, built))
    return auditees, unreadable


def audit_for_free(
    project: Project, workshop: Workshop, auditees: Sequence[Auditee], is_recorded: bool
) -> list[Audited]:
    """`is_recorded` says that the audits will go on the state branch."""
    reports = check_skills([each.folder for each in auditees])
    if auditees:
        workshop.say(f"checking {len(auditees)} {'skills' if auditees[1:] else 'skill'} without a model")
    records = [
        (Ledger.of(each.skill_id, project.state), leads_of(project.state, each.skill_id)) for each in auditees
    ]
    no_sandbox = _lack_of_sandbox() if auditees else ""

    def examine(job: tuple[Auditee, Sequence[Problem], tuple[Ledger, list[Lead]]]) -> Audited:
        auditee, problems, (ledger, leads) = job
        target = Target(
            **vars(auditee),
            commit=auditee.repository.commit_of("HEAD") or "0",
            environment=workshop.environments.of(auditee.folder),
            fixes=ledger.fixes,
            may_edit_scripts=project.config.may_edit_scripts,
            no_sandbox=no_sandbox,
        )
        return Audited(target, _examined(target, problems, ledger, leads, is_recorded), ledger, leads)

    jobs = zip(auditees, (each.problems for each in reports), records, strict=True)
    return in_parallel(examine, jobs, SKILLS_AT_ONCE)


def keep_unrecorded(result: Audited) -> None:
    """Text that is not on the base branch must not reach the state branch."""
    Cache(_UNRECORDED).put(_key_of(result.target), result.audit.model_dump_json().encode())


def _examined(
    target: Target, problems: Sequence[Problem], ledger: Ledger, leads: Sequence[Lead], is_recorded: bool
) -> Audit:
    """It starts from the latest audit, which may be one that `audit` left in the cache."""
    earlier, kept = ledger.audits[-1] if ledger.audits else None, None
    with suppress(ValueError):
        kept = Audit.model_validate_json(Cache(_UNRECORDED).get(_key_of(target)) or b"")
    is_foreign = kept is None or (is_recorded and kept.skill_digest != target.skill.digest)
    if not kept or is_foreign or (earlier and earlier.at > kept.at):
        return audit_without_model(target, problems, earlier, leads)
    paid = {
        name: getattr(kept, name) for name in ("models", "entries_selected", "fused", "attention", "usage")
    }
    return audit_without_model(target, problems, kept, leads).model_copy(update=paid)


def _key_of(target: Target) -> str:
    return digest(str(target.repository.root), target.folder.path)


def _lack_of_sandbox() -> str:
    try:
        probe_sandbox()
    except UsageError as error:
        return str(error)
    return ""
