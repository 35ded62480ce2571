"""Drafted cases stay on the state branch. This lays them over a skill's own, for `eval` and `review`."""

from contextlib import suppress
from dataclasses import replace

from skillkeeper.cases.skill_drafts import SkillDrafts
from skillkeeper.errors import SkillError
from skillkeeper.git.walk import is_shallow
from skillkeeper.project.project import Project
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.skill import Skill
from skillkeeper.state.ledger import Ledger


def kept_drafts(
    project: Project, folder: SkillFolder, skill: Skill, earlier: SkillFolder | None
) -> SkillDrafts:
    """For a comparison they are those that fit the `earlier` version, as they were for `evolve`."""
    # A skill's id comes from its history, which takes time to read, and which a shallow clone lacks.
    may_have_any = project.state.folders("drafts") and not is_shallow(project.repository)
    if not (skill_id := may_have_any and project.history.ids.get(skill.path)):
        return SkillDrafts(folder, skill, ())
    fitting = skill
    with suppress(SkillError):  # the comparison says that the earlier version cannot be read
        fitting = earlier.load() if earlier else skill
    drafts = SkillDrafts.of(skill_id, folder, fitting, project.state)
    cuts = (each for each in Ledger.of(skill_id, project.state).accepted if each.setup.shortening)
    return replace(drafts, shortening=bool(earlier) and any(c.candidate_digest == skill.digest for c in cuts))
