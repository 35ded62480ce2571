"""`mine`: choosing the updates to distil into the experience bank."""

from collections.abc import Sequence

from skillkeeper.errors import BudgetError
from skillkeeper.experience.mining import Miner, MiningPlan
from skillkeeper.experience.sources.nearest import nearest_skills
from skillkeeper.experience.sources.source import UpdateSource
from skillkeeper.git.snapshots import WorkingSnapshot
from skillkeeper.models.budget import Usage
from skillkeeper.project.project import Project
from skillkeeper.skills.discovery import discover, included


def plan_mining(
    project: Project, miner: Miner, sources: Sequence[UpdateSource], limit: int | None, most_skills: int
) -> MiningPlan:
    """Of another repository, only the skills that are most like the project's own are read."""
    for warning in (warning for source in sources for warning in source.warnings):
        miner.say(warning)
    own = included(discover(WorkingSnapshot(project.repository, filters=False)), project.config)
    narrowed = [nearest_skills(source, own, miner.models.embedder, most_skills) for source in sources]
    plan = miner.plan(narrowed, limit, keep=Usage())
    if plan.left and not plan.changes:
        raise BudgetError("The budget does not cover one update.", "Raise it in skillkeeper.toml.")
    return plan
