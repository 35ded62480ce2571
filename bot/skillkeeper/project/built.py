"""Skills that are built from other files, where the next build would undo an edit."""

from collections.abc import Sequence

from skillkeeper.history.generated import says_generated, template_of
from skillkeeper.history.records import History
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.layout import SKILL_FILE, prefix_of
from skillkeeper.skills.skill import Skill


def how_it_is_built(skill: Skill, folder: SkillFolder, differing: Sequence[str], history: History) -> str:
    """Empty if it is not. `differing` holds the folders of namesakes that differ."""
    if SKILL_FILE in skill.links:
        target = folder.snapshot.target(prefix_of(folder.path) + SKILL_FILE)
        return f"{SKILL_FILE} is a link to {target}, outside what an edit may touch."
    if template := template_of(SKILL_FILE, skill.files):
        return f"{SKILL_FILE} is built from {template}, and Skillkeeper runs no builds."
    if says_generated(skill.files[SKILL_FILE]):
        return f"{SKILL_FILE} says that it is generated."
    last = {each.skill_id: each for each in history.updates if each.kind in ("substantive", "duplicate")}
    if ours := last.get(history.ids.get(folder.path, "")):
        for path in differing:
            theirs = last.get(history.ids.get(path, ""))
            if theirs and theirs.commit == ours.commit and "duplicate" in (ours.kind, theirs.kind):
                return f"It changes together with {path}, which differs from it, as built copies do."
    return ""
