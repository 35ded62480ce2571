"""Notices from the content, whatever the message says, when a later commit undoes an update."""

from collections import Counter, defaultdict
from typing import NamedTuple

from skillkeeper.git.trees import TreeChange
from skillkeeper.history.kinds import ClassifiedChange

UNDONE_SHARE = 0.8  # of an update's changed text


class _Made(NamedTuple):
    commit: str
    size: int  # of the whole update


class Reverts:
    def __init__(self) -> None:
        # By skill. Whole files count as well as edits, because a diff need not mirror its reverse.
        self._made: dict[str, dict[str | TreeChange, _Made]] = defaultdict(dict)
        self._undoings: list[
            tuple[str, str, str]
        ] = []  # (skill id, the commit undone, the commit undoing it)

    def note(self, commit: str, finding: ClassifiedChange) -> None:
        skill, made = finding.step.skill_id, self._made[finding.step.skill_id]
        sizes = {change: sum(edit.size for edit in edits) for change, edits in finding.edits.items()}
        undone = Counter[_Made]()
        for change, edits in finding.edits.items():
            if restored := made.get(TreeChange(change.path, change.new, change.old)):
                undone[restored] += sizes[change]
                continue
            for edit in edits:
                if earlier := made.get(edit.inverse):
                    undone[earlier] += edit.size
        self._undoings += [
            (skill, old.commit, commit) for old, n in undone.items() if n >= UNDONE_SHARE * old.size
        ]
        keys = [edit.key for edits in finding.edits.values() for edit in edits]
        made.update(dict.fromkeys([*keys, *sizes], _Made(commit, sum(sizes.values()))))

    def reverted(self) -> set[tuple[str, str]]:
        """As (skill id, commit). A revert that was itself reverted leaves the change standing."""
        found: set[tuple[str, str]] = set()
        for skill, undone, undoing in reversed(self._undoings):
            if (skill, undoing) not in found:
                found.add((skill, undone))
        return found
