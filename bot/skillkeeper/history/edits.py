"""Splits a diff into edits, runs of changed lines, and tells which are mechanical."""

import re
from hashlib import sha1
from typing import NamedTuple

_RUN = re.compile(rb"\n(?=[-+])((?:-.*\n)*)(?:\\.*\n)?((?:\+.*\n)*)")
_VERSION_LINE = re.compile(
    rb"""[\s>*_#"'-]*(?:(?:const|let|var) )?"""
    rb"""(?:(?:skill[-_ ])?version|(?:last[-_ ]?)?(?:updated|modified)(?:_at)?)"""
    rb"""[*_"' ]*[:=][\s*_"']*v?\d[\w.+:-]*[\s*_"',;]*|\s*metadata:\s*|\s*""",
    re.IGNORECASE,
)
_PROSE = (".md", ".mdx", ".txt", ".md.tmpl")
_INDENTED = (".py", ".yaml", ".yml", "Makefile")
_FREE_FORM = (".json", ".js", ".mjs", ".cjs", ".ts", ".css")
_MARKUP = re.compile(rb"^[ \t]*[-*+] |\*\*(?=\w)|(?<=[\w.:])\*\*|:?-{3,}:?", re.MULTILINE)
_BOM = b"\xef\xbb\xbf"
_LAYOUT = b" \t\r\n*+-:" + _BOM


class LineEdit(NamedTuple):
    removed: bytes
    added: bytes
    key: str  # names the changed lines, wherever they stand

    @property
    def inverse(self) -> str:
        """The key of the edit that undoes this one."""
        return self.key[12:] + self.key[:12]

    @property
    def size(self) -> int:
        return len(self.removed) + len(self.added)

    def changed_words(self) -> set[bytes]:
        return set(self.removed.split()) ^ set(self.added.split())

    def is_version_bump(self) -> bool:
        lines = self.removed + self.added
        return (
            len(lines) < 400 and bool(lines.strip()) and all(map(_VERSION_LINE.fullmatch, lines.split(b"\n")))
        )


def edits_in(hunks: bytes) -> list[LineEdit]:
    return [
        _edit(removed[1:].replace(b"\n-", b"\n"), added[1:].replace(b"\n+", b"\n"))
        for removed, added in _RUN.findall(hunks)
    ]


def _edit(removed: bytes, added: bytes) -> LineEdit:
    return LineEdit(removed, added, _name(removed) + _name(added))


def _name(lines: bytes) -> str:
    return sha1(lines.strip(), usedforsecurity=False).hexdigest()[:12]


def same_but_for_layout(path: str, old: bytes, new: bytes) -> bool:
    # Nearly every edit changes words, which a count of one letter shows far more cheaply than the exact test.
    if old.count(b"e") != new.count(b"e") or old.translate(None, _LAYOUT) != new.translate(None, _LAYOUT):
        return False
    return _essence(path, old.removeprefix(_BOM)) == _essence(path, new.removeprefix(_BOM))


def _essence(path: str, text: bytes) -> list[bytes]:
    if path.endswith(_INDENTED):
        return [line.rstrip() for line in text.splitlines() if line.strip()]
    if path.endswith(_PROSE):
        return _MARKUP.sub(b"", text).replace(b"|", b" | ").split()
    return re.findall(rb""""[^"\n]*"|'[^'\n]*'|\w+|\S""", text) if path.endswith(_FREE_FORM) else text.split()
