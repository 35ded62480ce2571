"""Decides each update's kind, from its own files and from what happened to the other skills."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial

from skillkeeper.git.trees import TreeChange
from skillkeeper.history.blobs import Blobs
from skillkeeper.history.comparison import VersionComparison, compare
from skillkeeper.history.copies import Copies
from skillkeeper.history.edits import LineEdit
from skillkeeper.history.generated import template_of
from skillkeeper.history.lineage import SkillChange
from skillkeeper.history.records import Unread, UpdateKind

SWEEP_WIDTH = 3  # differently named skills that get the same edit in one commit
SWEEP_BYTES = 1000  # a larger shared change is a real fix: one skill keeps it, and the rest are duplicates

_MECHANICAL: tuple[UpdateKind, ...] = ("generated", "version", "formatting")
_NAME_LINE = re.compile(rb"name:.*\n")

Comparisons = Mapping[TreeChange, VersionComparison]


@dataclass(frozen=True)
class ClassifiedChange:
    step: SkillChange
    kind: UpdateKind
    edits: Mapping[TreeChange, tuple[LineEdit, ...]]  # of the files whose content changed
    swept: tuple[str, ...]
    unread: tuple[Unread, ...]


class Classifier:
    def __init__(self, blobs: Blobs) -> None:
        self._compare_file = lru_cache(maxsize=512)(partial(compare, blobs))  # mirrors repeat pairs of blobs
        self._copies = Copies()

    def classify(self, steps: list[SkillChange]) -> Iterator[ClassifiedChange]:
        """The steps of one commit."""
        compared = [(step, self._compare(step)) for step in sorted(steps, key=_original_first)]
        widespread = _widespread_edits(compared)
        self._copies.next_commit()
        for step, comparisons in compared:
            swept = _swept(comparisons, widespread)
            edits = {change: found.edits for change, found in comparisons.items() if found.edits}
            unread = tuple(found.unread for found in comparisons.values() if found.unread)
            yield ClassifiedChange(
                step, self._kind(step, comparisons, swept), edits, tuple(sorted(swept)), unread
            )

    def _compare(self, step: SkillChange) -> Comparisons:
        known = {change: VersionComparison("other") for change in _renamed_files(step.changes)}
        known |= {
            each: VersionComparison("generated")
            for each in step.changes
            if template_of(each.path, step.files)
        }
        return {change: known.get(change) or self._compare_file(change) for change in step.changes}

    def _kind(self, step: SkillChange, comparisons: Comparisons, swept: set[str]) -> UpdateKind:
        if step.event != "changed":
            return step.event
        edits = _edits(comparisons)
        if step.moved_from and (not comparisons or (len(comparisons) == 1 and _only_renames(edits))):
            return "moved"
        if not edits:
            verdicts = {found.verdict for found in comparisons.values()}
            return next((kind for kind in _MECHANICAL if kind in verdicts), "other")
        own = [edit for edit in edits if edit.key not in swept]
        if not own:
            return "sweep"
        return "duplicate" if self._copies.is_copy(step, own) else "substantive"


def _renamed_files(changes: tuple[TreeChange, ...]) -> list[TreeChange]:
    """Both halves of each file that only changed its path."""
    removed = {change.old: change for change in changes if not change.new}
    added = {change.new: change for change in changes if not change.old}
    return [side[entry] for entry in removed.keys() & added.keys() for side in (removed, added)]


def _edits(comparisons: Comparisons) -> list[LineEdit]:
    return [edit for found in comparisons.values() for edit in found.edits]


def _only_renames(edits: list[LineEdit]) -> bool:
    """The `name` field has to follow the folder, so changing it is part of the move."""
    return len(edits) == 1 and all(map(_NAME_LINE.fullmatch, (edits[0].removed, edits[0].added)))


def _original_first(step: SkillChange) -> tuple[bool, int, str]:
    """Among copies, the one outside the dot folders and nearest the root is taken for the original."""
    parts = step.folder.split("/")
    return any(part.startswith(".") for part in parts), len(parts), step.folder


def _widespread_edits(compared: list[tuple[SkillChange, Comparisons]]) -> set[str]:
    names = defaultdict(set)
    for step, comparisons in compared if len(compared) >= SWEEP_WIDTH else ():
        name = posixpath.basename(step.folder)
        for edit in _edits(comparisons):
            names[edit.key].add(name)
    return {key for key, skills in names.items() if len(skills) >= SWEEP_WIDTH}


def _swept(comparisons: Comparisons, widespread: set[str]) -> set[str]:
    sweepable = (found for found in comparisons.values() if widespread and found.verdict != "repair")
    sizes = {edit.key: edit.size for found in sweepable for edit in found.edits if edit.key in widespread}
    return set(sizes) if sum(sizes.values()) <= SWEEP_BYTES else set()
