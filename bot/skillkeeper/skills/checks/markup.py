"""Text that was saved half-finished: code fences that never close, and what a merge left behind."""

import re
from collections.abc import Iterator, Sequence

from skillkeeper.skills.checks.problems import Problem
from skillkeeper.skills.document import line_at
from skillkeeper.skills.snippets import MARKDOWN, Block, Fence, fenced_blocks

_MARKER = re.compile(rb"^(<{7} |={7}\r?$|>{7} )", re.MULTILINE)
_ABOUT_MERGING = re.compile(r"conflict|<{7} SEARCH|冲突", re.IGNORECASE)


def conflict_problems(content: bytes, file: str) -> Iterator[Problem]:
    """A text about merging may show the markers in a code block."""
    if (start := content.find(b"<" * 7 + b" ")) < 0:
        return
    markers = list(_MARKER.finditer(content, start))
    if (first := b"".join(each[0][:1] for each in markers).find(b"<=>")) < 0:
        return
    text, line = content.decode(errors="replace"), content.count(b"\n", 0, markers[first].start()) + 1
    is_fenced = any(
        each.opening.line < line and each.closing and line < each.closing.line for each in fenced_blocks(text)
    )
    if not (_ABOUT_MERGING.search(text) and (is_fenced or not file.endswith(".md"))):
        message = (
            "A merge left its conflict markers here, with both versions. Keep one, and remove the markers."
        )
        yield Problem("conflict-marker", "error", message, line, file)


def fence_problems(text: str, file: str) -> Iterator[Problem]:
    """Only the first, since one fence out of step puts the later ones out too."""
    blocks = fenced_blocks(text)
    block = next((each for each in blocks if not is_sound(each)), None)
    if block is None:
        return
    line, later = block.opening.line, _next_opening(block)
    rest = [fence for each in blocks[blocks.index(block) :] for fence in _fences_of(each)]
    if later and _is_balanced(rest):
        message = (
            f"This code block holds another, on line {later.line}, whose end closes them both. "
            "Give the outer one a longer fence."
        )
        yield Problem("nested-fence", "warning", message, line, file)
    elif not text[block.opening.end :].strip():
        message = "This fence has no partner. Remove it, or open the block that it was to close."
        yield Problem("unclosed-fence", "warning", message, line, file)
    else:
        last = block.closing.line if block.closing else line_at(text, len(text.rstrip()))
        cause = "This code block is not closed" if block.opening.language else "This fence has no partner"
        message = f"{cause}, so the text down to line {last} reads as one block. Add the missing fence."
        yield Problem("unclosed-fence", "error", message, line, file)


def is_sound(block: Block) -> bool:
    return block.closing is not None and (block.opening.language in MARKDOWN or not _next_opening(block))


def _next_opening(block: Block) -> Fence | None:
    """A fence inside it that names a language, and so was not meant as its end."""
    return next((each for each in block.inner if each.language and each.matches(block.opening)), None)


def _fences_of(block: Block) -> list[Fence]:
    return [each for each in (block.opening, *block.inner, block.closing) if each]


def _is_balanced(fences: Sequence[Fence]) -> bool:
    """Whether the first is closed in the end, if each that names a language opens a block of its own."""
    depth = 1
    for fence in fences[1:]:
        if fence.matches(fences[0]):
            depth += 1 if fence.language or not depth else -1
    return depth == 0
