"""Fits hunks into a number of characters. What comes out is still a unified diff."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from unidiff.patch import PatchSet

from skillkeeper.redaction import redacted

MAX_CONTEXT_CHARACTERS = 160  # of an unchanged line; in Markdown one line is often a paragraph

_SMALLEST_CUT = 400  # characters; less of a hunk says nothing
_CUT_MARK = "[cut short]"


@dataclass(frozen=True)
class Hunk:
    file_header: str
    starts: tuple[int, int]
    section: str
    lines: tuple[str, ...]  # each with its sign, and without its line ending

    def text(self) -> str:
        old, new = (sum(line[0] in signs for line in self.lines) for signs in (" -", " +"))
        head = f"@@ -{self.starts[0]},{old} +{self.starts[1]},{new} @@ {self.section}".rstrip()
        return "\n".join((head, *self.lines, ""))


def parse_hunks(file_header: str, hunks: bytes) -> Iterator[tuple[bytes, Hunk]]:
    """Each with its exact bytes, which Latin-1 carries through unidiff. It mangles paths, so it sees none."""
    (parsed,) = PatchSet("--- a\n+++ b\n" + hunks.decode("latin-1"))
    for hunk in parsed:
        raw = str(hunk).encode("latin-1")
        head, *lines = raw.decode(errors="replace").split("\n")
        kept = (_shortened(line.rstrip("\r")) for line in lines if line.startswith((" ", "-", "+")))
        section = head.split("@@", 2)[2].strip()
        yield raw, Hunk(file_header, (hunk.source_start, hunk.target_start), section, tuple(kept))


def fit(hunks: list[Hunk], room: int) -> tuple[str, int]:
    """The first hunks whole and the next cut short; and how many are not there whole."""
    text, header = "", ""
    for whole, hunk in enumerate(hunks):
        opening = "" if hunk.file_header == header else hunk.file_header
        left = room - len(text) - len(opening)
        if len(hunk.text()) > left:
            cut = _cut(hunk, left) if left >= _SMALLEST_CUT or not text else None
            return text + (opening + cut.text() if cut and cut.lines else ""), len(hunks) - whole
        text, header = text + opening + hunk.text(), hunk.file_header
    return text, 0


def _shortened(line: str) -> str:
    """Redacted first, since half a secret is no longer known for one."""
    if line[0] == " " and len(line) > MAX_CONTEXT_CHARACTERS:
        return redacted(line)[:MAX_CONTEXT_CHARACTERS] + "…"
    return line


def _cut(hunk: Hunk, room: int) -> Hunk:
    """Drops the context. What was added says more than what it replaced, so it gets two thirds."""
    marked = replace(hunk, section=_CUT_MARK)
    room -= marked.text().index("\n") + 1
    removed, added = ([line for line in hunk.lines if line[0] == sign] for sign in "-+")
    removed = _leading(removed, max(room // 3, room - _length(added)))
    return replace(marked, lines=(*removed, *_leading(added, room - _length(removed))))


def _leading(lines: list[str], room: int) -> list[str]:
    return "\n".join(lines)[: room - 1].rstrip("\n").split("\n") if lines and room > 1 else []


def _length(lines: list[str]) -> int:
    return sum(len(line) + 1 for line in lines)
