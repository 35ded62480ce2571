"""What a fix or an edit changes, cut down to what a reader can take in without scrolling sideways."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from skillkeeper.gate.candidate import EditedSkill
from skillkeeper.progress import counted
from skillkeeper.redaction import redacted

WIDTH = 90
MARGIN = 30
BRIEF_LINES, BRIEF_WIDTH = 6, 200


def excerpt_of(candidate: EditedSkill) -> str:
    """In the manner of a diff. Places are named only when there are several."""
    before, after = candidate.base.texts, candidate.skill.texts
    hunks = [
        (f"@@ {file}, line {line} @@", lines)
        for file in sorted({edit.file for edit in candidate.edits})
        for line, lines in _hunks(before.get(file, "").split("\n"), after.get(file, "").split("\n"))
    ]
    return "\n".join(line for place, lines in hunks for line in [place] * (len(hunks) > 1) + lines)


def brief_excerpt_of(candidate: EditedSkill) -> str:
    """Short enough to leave the provenance on the first screen. Secrets go before a cut can disguise them."""
    lines = redacted(excerpt_of(candidate)).split("\n")
    shown = [line[:BRIEF_WIDTH] + "…" * (len(line) > BRIEF_WIDTH) for line in lines[:BRIEF_LINES]]
    more = len(lines) - len(shown)
    return "\n".join([*shown, *[f"… and {counted(more, 'more line')}, in the commit"] * bool(more)])


def _hunks(old: Sequence[str], new: Sequence[str]) -> Iterator[tuple[int, list[str]]]:
    for _, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes():
        # In a long file, difflib can count common lines, such as blank ones, as replaced by themselves.
        head = _shared(old[start:end], new[first:last])
        start, first = start + head, first + head
        tail = _shared(old[start:end][::-1], new[first:last][::-1])
        removed, added = old[start : end - tail], new[first : last - tail]
        if not removed and not added:
            continue
        if len(removed) == len(added):
            removed, added = zip(*map(_around_the_change, removed, added), strict=True)
        above = old[max(start - 1, 0) : start] if not removed else []
        signed = ((" ", [line[:WIDTH] for line in above]), ("-", removed), ("+", added))
        yield start + 1, [f"{sign} {line}" for sign, lines in signed for line in lines]


def _shared(one: Sequence[str], other: Sequence[str]) -> int:
    """The length of their common start."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((at for at, (ours, theirs) in pairs if ours != theirs), min(len(one), len(other)))


def _around_the_change(old: str, new: str) -> tuple[str, str]:
    if max(len(old), len(new)) <= WIDTH:
        return old, new
    same_start = _shared(old, new)
    same_end = _shared(old[same_start:][::-1], new[same_start:][::-1])
    head, tail = max(same_start - MARGIN, 0), max(same_end - MARGIN, 0)
    old, new = ("…" * bool(head) + line[head : len(line) - tail] + "…" * bool(tail) for line in (old, new))
    return old, new
