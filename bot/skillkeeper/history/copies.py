"""Recognises a change that another skill had first."""

import posixpath
from collections import defaultdict

from skillkeeper.history.edits import LineEdit
from skillkeeper.history.lineage import SkillChange

MIRRORED_SHARE = 0.8


class Copies:
    def __init__(self) -> None:
        self._first_made_in: dict[str, str] = {}  # a skill's id, by edit
        self._originals: dict[str, list[LineEdit]] = defaultdict(list)  # in this commit, by folder name

    def next_commit(self) -> None:
        self._originals.clear()

    def is_copy(self, step: SkillChange, edits: list[LineEdit]) -> bool:
        skill, namesakes = step.skill_id, self._originals[posixpath.basename(step.folder)]
        new = [edit for edit in edits if self._first_made_in.setdefault(edit.key, skill) == skill]
        if not new or (namesakes and _mirrors(edits, namesakes)):
            return True
        namesakes += edits
        return False


def _mirrors(edits: list[LineEdit], originals: list[LineEdit]) -> bool:
    """Builds of one skill for several agents differ in a few words, such as their own paths."""
    exact = {edit.key for edit in originals}
    adapted = [edit for edit in edits if edit.key not in exact]
    if sum(edit.size for edit in adapted) <= (1 - MIRRORED_SHARE) * sum(edit.size for edit in edits):
        return True
    words, known = _words(edits), _words(originals)
    return len(words & known) > MIRRORED_SHARE * len(words)


def _words(edits: list[LineEdit]) -> set[bytes]:
    return {word for edit in edits for word in edit.changed_words()}
