"""Noticing that a fix was taken out again, or put back.

History's own account of reverts is not enough. One merge holds many fixes, of which a maintainer may revert
one, and a fix may change only a file's mode or its white space.
"""

from collections.abc import Iterator, Sequence
from functools import cache

from skillkeeper.errors import SkillError
from skillkeeper.git.repository import Repository
from skillkeeper.history.records import Update
from skillkeeper.skills.discovery import SkillFolder, skill_at
from skillkeeper.skills.edits import EditError
from skillkeeper.skills.skill import Skill
from skillkeeper.state.feedback import Feedback
from skillkeeper.state.findings import Fix
from skillkeeper.state.fixes import Fixes, has_fix


def reverted_fixes(
    repository: Repository, folder: SkillFolder, updates: Sequence[Update], fixes: Fixes
) -> Iterator[Feedback]:
    """`folder` is the skill on the base, and `updates` are its own."""
    try:
        skill = folder.load()
    except SkillError:
        return
    version = cache(lambda update: skill_at(repository, update.commit, update.path))
    for name, finding in fixes.ever_proposed.items():
        fix, origin = finding.fix, fixes.origin_of(finding)
        assert fix is not None
        fate = fixes.fates[name].kind if name in fixes.fates else None
        key = f"{name}:{sum(name in event.rounds for event in fixes.feedback)}"
        if fate == "reverted" and has_fix(skill, fix):
            yield Feedback(skill_id=origin.skill_id, key=f"restored:{key}", kind="restored", rounds=(name,))
        elif name not in fixes.refused and _lacks(skill, fix):
            since = [each for each in updates if each.time >= int(origin.at.timestamp())]
            # A maintainer can also drop its commit from the branch, and merge the rest.
            was_dropped = fate == "merged" and any(each.by_bot for each in since)
            if was_dropped or any((then := version(each)) and has_fix(then, fix) for each in since):
                yield Feedback(
                    skill_id=origin.skill_id, key=f"reverted:{key}", kind="reverted", rounds=(name,)
                )


def _lacks(skill: Skill, fix: Fix) -> bool:
    """Whether the old text is back. A fix that was only reworded no longer applies."""
    try:
        fix.applied_to(skill)
    except EditError:
        return False
    return not has_fix(skill, fix)
