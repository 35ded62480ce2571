"""A skill that is to be audited, and the result of its audit."""

from collections.abc import Sequence
from dataclasses import dataclass

from skillkeeper.audit.target import Target
from skillkeeper.errors import SkillError, SkillkeeperError
from skillkeeper.git.repository import Repository
from skillkeeper.project.built import how_it_is_built
from skillkeeper.project.project import Project
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.skill import Skill
from skillkeeper.state.audits import Audit, Lead
from skillkeeper.state.fixes import Fixed, Fixes
from skillkeeper.state.ledger import Ledger


@dataclass(frozen=True)
class Auditee:
    skill_id: str
    folder: SkillFolder
    skill: Skill
    repository: Repository
    unfixable: str = ""
    afresh: bool = False
    listed_path: str = ""


@dataclass(frozen=True)
class AuditResult:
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
