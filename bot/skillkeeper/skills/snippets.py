"""The code in a Markdown page, read as its author meant it: a block of Markdown may hold other blocks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

MARKDOWN = ("markdown", "md", "mdx")

_FENCE = re.compile(r"(\ufeff?[ \t>]*+(?:[-*+] |\d{1,3}[.)] )?)(`{3,}+|~{3,}+)([^`\n]*+)$", re.MULTILINE)
_LANGUAGE = re.compile(r"[\s{.]*([^\s,{}:]*)")
_SPAN = re.compile(r"`(?<![`\\]`)(`{0,2}+)(?!`)([^\n]{1,500}?)(?<!`)`\1(?!`)")


@dataclass(frozen=True)
class Snippet:
    language: str
    """The first word after the fence, in lower case. Empty if there is none."""
    text: str
    """Without the fence's indentation or carriage returns, and with one line for each line of the page."""
    line: int
    """Of its first line of code."""
    start: int
    end: int
    is_fenced: bool


class Fence(NamedTuple):
    """A line that opens or closes a block, or looks as if it did."""

    marks: str
    language: str
    indent: int
    line: int
    start: int
    end: int

    def matches(self, opening: "Fence") -> bool:
        """Whether it is long enough, and far enough to the left, to end that block."""
        return self.marks.startswith(opening.marks) and self.indent < opening.indent + 4


class Block(NamedTuple):
    opening: Fence
    inner: tuple[Fence, ...]
    closing: Fence | None


def code_blocks(page: str) -> list[Snippet]:
    """The outermost fenced blocks. One that is never closed runs to the end of the page."""
    return [snippet_of(block, page) for block in fenced_blocks(page)]


def code_spans(page: str) -> list[Snippet]:
    """The inline code outside blocks."""
    spans, line, counted = [], 1, 0
    for start, end in prose_ranges(page):
        for span in _SPAN.finditer(page, start, end):
            line, counted = line + page.count("\n", counted, span.start()), span.start()
            spans.append(Snippet("", span[2], line, *span.span(2), is_fenced=False))
    return spans


def prose_ranges(page: str) -> Iterator[tuple[int, int]]:
    start = 0
    for block in fenced_blocks(page):
        yield start, block.opening.start
        start = block.closing.end if block.closing else len(page)
    yield start, len(page)


@lru_cache(maxsize=4)  # many rules read one page in turn
def fenced_blocks(page: str) -> tuple[Block, ...]:
    blocks, opened, seen = list[Block](), list[Fence](), list[Fence]()
    for fence in _fences(page):
        seen.append(fence)
        if not opened or (fence.language and opened[0].language in MARKDOWN and fence.matches(opened[0])):
            opened.append(fence)
        elif not fence.language and fence.matches(opened[-1]):
            opened.pop()
        if not opened:
            blocks.append(Block(seen[0], tuple(seen[1:-1]), fence))
            seen = []
    return (*blocks, Block(seen[0], tuple(seen[1:]), None)) if seen else tuple(blocks)


def snippet_of(block: Block, page: str) -> Snippet:
    opening = block.opening
    start, end = min(opening.end + 1, len(page)), block.closing.start if block.closing else len(page)
    text = page[start:end].replace("\r\n", "\n")
    if opening.indent:
        margin = r"[ \t>]" if ">" in page[opening.start : opening.start + opening.indent] else r"[ \t]"
        text = re.sub(rf"(?m)^{margin}{{1,{opening.indent}}}", "", text)
    return Snippet(opening.language, text, opening.line + 1, start, end, is_fenced=True)


def _fences(page: str) -> Iterator[Fence]:
    at, line, counted = 0, 1, 0
    # A search for one literal is several times quicker, and few pages have tildes.
    search = re.compile("```|~~~" if "~~~" in page else "```").search
    while marks := search(page, at):
        start = page.rfind("\n", 0, marks.start()) + 1
        at = page.find("\n", marks.end()) + 1 or len(page)
        if fence := _FENCE.match(page, start):
            line, counted = line + page.count("\n", counted, start), start
            language = _LANGUAGE.findall(fence[3])[0].lower()
            yield Fence(fence[2], language, len(fence[1].lstrip("\ufeff")), line, start, fence.end())
