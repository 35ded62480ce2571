"""Compares two versions of one file."""

import re
from typing import Literal, NamedTuple

from skillkeeper.git.diffs import hunks_between
from skillkeeper.git.trees import TreeChange
from skillkeeper.history import front_matter
from skillkeeper.history.blobs import Blobs
from skillkeeper.history.edits import LineEdit, edits_in, same_but_for_layout
from skillkeeper.history.generated import is_build_product, says_generated
from skillkeeper.history.records import Unread
from skillkeeper.skills.layout import is_eval_file, is_instructions

_PAPERWORK = re.compile(
    r"(^|/)((licen[cs]e|notice|changelog)(\.md|\.txt)?|\.gitignore|\.gitkeep)$", re.IGNORECASE
)


class VersionComparison(NamedTuple):
    verdict: Literal["content", "repair", "generated", "version", "formatting", "other"]
    edits: tuple[LineEdit, ...] = ()  # those that change the content
    unread: Unread | None = None


def compare(blobs: Blobs, change: TreeChange) -> VersionComparison:
    path = change.path
    if is_eval_file(path) or _PAPERWORK.search(path):
        return VersionComparison("other")
    if is_build_product(path):
        return VersionComparison("generated")
    if path.lower() in ("version", "version.txt"):
        return VersionComparison("version")
    old, new = blobs.read(change.old), blobs.read(change.new)
    if isinstance(old, str):
        return VersionComparison("other", unread=old)
    if isinstance(new, str):
        return VersionComparison("other", unread=new)
    before, after = bytes(old), bytes(new)
    if says_generated(after or before):
        return VersionComparison("generated")
    edits = tuple(edits_in(hunks_between(old, new)))
    return (_compare_instructions if is_instructions(path) else _compare_texts)(path, before, after, edits)


def _compare_instructions(
    path: str, old: bytes, new: bytes, edits: tuple[LineEdit, ...]
) -> VersionComparison:
    (old_fields, old_body), (new_fields, new_body) = front_matter.split(old), front_matter.split(new)
    fields = front_matter.compare(old_fields, new_fields)
    by_lines = _compare_texts(path, old, new, edits)
    if fields == "repaired":  # however few characters it took
        return VersionComparison("repair", edits)
    if fields == "restyled" and same_but_for_layout(path, old_body, new_body):
        return VersionComparison("formatting")
    if fields == "changed" and by_lines.verdict == "formatting":  # in YAML, layout has meaning
        return VersionComparison("content", edits)
    return by_lines


def _compare_texts(path: str, old: bytes, new: bytes, edits: tuple[LineEdit, ...]) -> VersionComparison:
    reworded = [edit for edit in edits if not same_but_for_layout(path, edit.removed, edit.added)]
    content = tuple(edit for edit in reworded if not edit.is_version_bump())
    if content:
        return (
            VersionComparison("formatting")
            if _rewrapped(path, old, new, content)
            else VersionComparison("content", content)
        )
    return VersionComparison("version" if reworded else "formatting" if edits else "other")


def _rewrapped(path: str, old: bytes, new: bytes, edits: tuple[LineEdit, ...]) -> bool:
    """Reflowing can carry words from one edit to another, so that only the whole texts show it."""
    similar_size = abs(len(new) - len(old)) * 10 < sum(edit.size for edit in edits)  # a cheap first test
    return len(edits) > 1 and similar_size and same_but_for_layout(path, old, new)
