"""Finding transcripts, and streaming their records in bounded memory."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, TextIO

import ijson  # type: ignore[import-untyped]

from skillkeeper.errors import UsageError

MAX_RECORD_CHARACTERS = 8_000_000
MAX_NESTING = 200
SUFFIXES = (".jsonl", ".ndjson", ".json")

_CONVERSATION_KEYS = ("messages", "steps", "traj", "trajectory", "conversation", "conversations")
_OPENS_DOCUMENT = re.compile(r"\s*(?:\{\s*$|\[\s*(?:[{\[]|$))")
# JavaScript writes half a surrogate pair where it cuts a text, and the parser would stop at it.
_HALF_PAIR = re.compile(r"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w))", re.IGNORECASE)
_PAIR = len(r"\ud83d\ude00")

Tokens = Iterator[tuple[str, Any]]


@dataclass(frozen=True)
class Closing:
    """Follows the messages of a conversation that was a list, with the fields that stood beside it."""

    fields: dict[str, Any]


class _OversizeError(Exception):
    pass


def transcripts_in(paths: Sequence[Path]) -> list[Path]:
    """Newest first: a resumed conversation repeats its older copy, and says more."""
    if missing := [path for path in paths if not (path.is_file() or path.is_dir())]:
        raise UsageError(f"{missing[0]} is not a file or a folder.", "Name transcripts, or their folders.")
    found = {path.resolve() for path in paths if path.is_file()}
    for folder in filter(Path.is_dir, paths):
        found |= {each.resolve() for each in folder.rglob("*") if each.suffix in SUFFIXES and each.is_file()}
    return sorted(found, key=lambda path: (-path.stat().st_mtime, path))


def usual_folders() -> list[Path]:
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    codex = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    usual = [claude / "projects", codex / "sessions", codex / "archived_sessions"]
    if not (found := [folder for folder in usual if folder.is_dir()]):
        raise UsageError(f"Neither {usual[0]} nor {usual[1]} exists.", "Name the transcripts to import.")
    return found


def records_in(path: Path, skipped: Counter[str]) -> Iterator[Any]:
    with path.open(encoding="utf-8-sig", errors="replace") as text:
        first = text.readline(MAX_RECORD_CHARACTERS)
        while first.isspace():
            first = text.readline(MAX_RECORD_CHARACTERS)
        text.seek(0)
        yield from (_document if _opens_document(first, path) else _lines)(text, skipped)


def _opens_document(line: str, path: Path) -> bool:
    """Otherwise a first line that is not whole JSON is a torn one."""
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return bool(_OPENS_DOCUMENT.match(line)) or (path.suffix == ".json" and line.lstrip()[:1] == "{")
    return False


def _lines(text: TextIO, skipped: Counter[str]) -> Iterator[Any]:
    while line := text.readline(MAX_RECORD_CHARACTERS):
        if len(line) == MAX_RECORD_CHARACTERS and not line.endswith("\n"):
            skipped["oversize"] += 1
            while line and not line.endswith("\n"):
                line = text.readline(1 << 20)
        elif not line.isspace():
            try:
                yield from list(_unwrapped(json.loads(line)))
            except ValueError:
                skipped["torn"] += 1
            except RecursionError:
                skipped["oversize"] += 1


def _unwrapped(value: Any) -> Iterator[Any]:
    fields = value if isinstance(value, dict) else {}
    lists = [each for each in (value, *map(fields.get, _CONVERSATION_KEYS)) if isinstance(each, list)]
    if not lists:
        yield value
        return
    for item in lists[0]:
        yield from _unwrapped(item)
    yield Closing(fields)


class _Metered:
    """The parser would hold a string of any length, so what it may read for one record is counted."""

    def __init__(self, text: TextIO) -> None:
        self._text = text
        self.taken = 0

    def read(self, size: int) -> bytes:
        pieces = [self._take(size)]
        while "\\" in pieces[-1][-_PAIR:]:  # no escape may be cut in two
            pieces.append(self._take(_PAIR))
        return _HALF_PAIR.sub(lambda found: "?" if found[1] else found[0], "".join(pieces)).encode()

    def _take(self, size: int) -> str:
        self.taken += len(piece := self._text.read(size))
        if self.taken > MAX_RECORD_CHARACTERS:
            raise _OversizeError
        return piece


def _document(text: TextIO, skipped: Counter[str]) -> Iterator[Any]:
    """A document has no line to start again from, so a fault ends it."""
    source = _Metered(text)
    tokens = ijson.basic_parse(source, multiple_values=True, buf_size=1 << 18)
    try:
        for token in tokens:
            for record in _streamed(token, tokens, 0):
                source.taken = 0
                yield record
    except (ijson.JSONError, ValueError, ArithmeticError):
        skipped.update(("torn", "cut_short"))
    except _OversizeError:
        skipped.update(("oversize", "cut_short"))


def _streamed(token: tuple[str, Any], tokens: Tokens, depth: int) -> Iterator[Any]:
    """What `_unwrapped` does, without holding the lists."""
    fields: dict[str, Any] = {}
    if token[0] == "start_array":
        for item in _until("end_array", tokens, depth):
            yield from _streamed(item, tokens, depth + 1)
        yield Closing(fields)
    elif token[0] == "start_map":
        is_conversation = False
        for _, key in _until("end_map", tokens, depth):
            if (first := next(tokens))[0] == "start_array" and key in _CONVERSATION_KEYS:
                is_conversation = True
                for item in _until("end_array", tokens, depth):
                    yield from _streamed(item, tokens, depth + 1)
            else:
                fields[key] = _built(first, tokens, depth + 1)
        yield Closing(fields) if is_conversation else fields
    else:
        yield token[1]


def _built(token: tuple[str, Any], tokens: Tokens, depth: int) -> Any:
    if token[0] == "start_map":
        return {key: _built(next(tokens), tokens, depth + 1) for _, key in _until("end_map", tokens, depth)}
    if token[0] == "start_array":
        return [_built(item, tokens, depth + 1) for item in _until("end_array", tokens, depth)]
    return float(token[1]) if isinstance(token[1], Decimal) else token[1]


def _until(end: str, tokens: Tokens, depth: int) -> Tokens:
    if depth > MAX_NESTING:
        raise _OversizeError
    return iter(tokens.__next__, (end, None))
