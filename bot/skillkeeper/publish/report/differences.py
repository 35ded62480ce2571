"""Diffs as lines to show, and the words in which two like texts differ."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, takewhile
from typing import NamedTuple

_WORD = re.compile(r"\w+|\W")
_KINDS = {"+": "added", "-": "removed", "@": "hunk"}
_GIT_HEADER = re.compile(r"^diff --git a/.* b/(.*)\n(?:(?!@@|diff --git ).*\n)*", re.MULTILINE)


class Marked(NamedTuple):
    start: str
    differing: str = ""
    end: str = ""

    @property
    def shared(self) -> int:
        return len(self.start) + len(self.end)


def against(text: str, other: str) -> Marked:
    """What lies between the words that both begin and end with."""
    ours, theirs = _WORD.findall(text), _WORD.findall(other)
    first = _in_common(ours, theirs)
    last = len(ours) - _in_common(ours[first:][::-1], theirs[first:][::-1])
    return Marked("".join(ours[:first]), "".join(ours[first:last]), "".join(ours[last:]))


def _in_common(ours: list[str], theirs: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, ours, theirs)))


def marked_pair(one: str, other: str) -> tuple[Marked, Marked]:
    """Texts that have little in common are left unmarked, since nearly all of both would be."""
    pair = against(one, other), against(other, one)
    return pair if 2 * pair[0].shared >= min(len(one), len(other)) > 0 else (Marked(one), Marked(other))


@dataclass(frozen=True)
class Line:
    kind: str
    text: Marked


def diff_files(diff: str) -> list[tuple[str, list[Line]]]:
    """Each file's name and lines. Stored diffs are redacted and shortened, which unidiff refuses."""
    parts = ["", *_GIT_HEADER.split(diff.replace("\r\n", "\n"))]
    return [
        (name, list(_lines(body))) for name, body in zip(parts[::2], parts[1::2], strict=True) if name or body
    ]


def _lines(body: str) -> Iterator[Line]:
    for is_change, run in groupby(body.removesuffix("\n").split("\n"), lambda line: line[:1] in ("+", "-")):
        if is_change:
            yield from _changed(list(run))
        else:
            yield from (Line(_KINDS.get(line[:1], "same"), Marked(line.removeprefix(" "))) for line in run)


def _changed(lines: list[str]) -> Iterator[Line]:
    """The first line removed is compared with the first one added, and so on."""
    texts = [Marked(line[1:]) for line in lines]
    removed, added = ([n for n, line in enumerate(lines) if line[0] == sign] for sign in "-+")
    for old, new in zip(removed, added, strict=False):
        texts[old], texts[new] = marked_pair(lines[old][1:], lines[new][1:])
    return (Line(_KINDS[line[0]], text) for line, text in zip(lines, texts, strict=True))
