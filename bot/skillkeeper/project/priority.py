"""Which skills come first: those that the config puts first, and then where paid work is likeliest to pay."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from skillkeeper.config import CONFIG_FILE, Config
from skillkeeper.project.project import Project
from skillkeeper.skills.discovery import SkillFolder, included, matches, rank_of
from skillkeeper.state.audits import Audit


class Priority(NamedTuple):
    """The least sorts first."""

    rank: int
    """Its place in the config's `priority`."""
    is_internal: bool
    looks_sound: bool
    age: int

    def for_audit(self, is_resumed: bool) -> tuple[object, ...]:
        """The rest of a large skill waits until its equals have had their first reading."""
        return self.rank, self.is_internal, is_resumed, self


def priority_of(project: Project, skill_id: str, folder: SkillFolder, audit: Audit | None) -> Priority:
    has_findings = audit is not None and any(each.harm != "minor" for each in audit.findings)
    # A skill with no history has just been written.
    age = min((project.commit_ages[each.commit] for each in project.updates[skill_id]), default=-1)
    # The config knows a submodule's skill by its path from the outermost repository.
    path = next((path for path, each in project.history.ids.items() if each == skill_id), folder.path)
    return Priority(rank_of(folder.name, path, project.config), _is_internal(folder), not has_findings, age)


def unmatched_priorities(found: Sequence[SkillFolder], config: Config) -> Iterator[str]:
    """Warnings and not errors, so that deleting a skill does not stop the scheduled runs."""
    for glob in config.priority:
        matched = [each for each in found if matches(each.name, each.path, glob)]
        if not included(matched, config):
            what = "only skills that `include` and `exclude` leave out" if matched else "no skill"
            yield f"warning: `{glob}` under `priority` in {CONFIG_FILE} matches {what}."


def _is_internal(folder: SkillFolder) -> bool:
    """It serves work on the repository itself, and is not what its users install."""
    metadata = folder.document.fields.get("metadata")
    is_marked = isinstance(metadata, dict) and str(metadata.get("internal")).lower() == "true"
    return is_marked or (folder.path.startswith(".") and folder.path != ".")
