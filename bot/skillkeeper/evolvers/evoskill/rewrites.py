"""A rewritten document as edits, so that each changed passage has its own provenance."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from skillkeeper.skills.edits import Edit
from skillkeeper.skills.layout import SKILL_FILE


def edits_between(old: str, new: str) -> list[Edit]:
    """Applied in order, they turn `old` into `new`. Both end their lines with a bare newline."""
    before, after = (text.split("\n") for text in (old, new))
    changes = [
        each for each in SequenceMatcher(None, before, after, False).get_opcodes() if each[0] != "equal"
    ]
    return list(_anchored(before, after, [each[1:] for each in changes]))


def _anchored(
    before: list[str], after: list[str], changes: list[tuple[int, int, int, int]]
) -> Iterator[Edit]:
    for start, end, new_start, new_end in changes:
        # The edits so far have been applied, so what lies above is already the new text.
        above, below = after[:new_start], before[end:]
        current = "\n".join([*above, *before[start:]])
        for context in range(len(above) + len(below) + 1):
            head, tail = above[max(0, len(above) - context) :], below[:context]
            anchor = "\n".join([*head, *before[start:end], *tail])
            text = "\n".join([*head, *after[new_start:new_end], *tail])
            if (context or start < end) and text and anchor and current.find(anchor) == current.rfind(anchor):
                yield Edit(file=SKILL_FILE, operation="replace", anchor=anchor, text=text)
                break
