"""Where paid work is likeliest to pay."""

from typing import NamedTuple

from skillkeeper.project.project import Project
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.state.audits import Audit


class Priority(NamedTuple):
    """The least sorts first."""

    is_internal: bool
    looks_sound: bool
    age: int


def priority_of(project: Project, skill_id: str, folder: SkillFolder, audit: Audit | None) -> Priority:
    has_findings = audit is not None and any(each.harm != "minor" for each in audit.findings)
    # A skill with no history has just been written.
    age = min((project.commit_ages[each.commit] for each in project.updates[skill_id]), default=-1)
    return Priority(_is_internal(folder), not has_findings, age)


def _is_internal(folder: SkillFolder) -> bool:
    """It serves work on the repository itself, and is not what its users install."""
    metadata = folder.document.fields.get("metadata")
    is_marked = isinstance(metadata, dict) and str(metadata.get("internal")).lower() == "true"
    return is_marked or (folder.path.startswith(".") and folder.path != ".")
