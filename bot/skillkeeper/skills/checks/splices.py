"""Edits to a text as it was saved, so that its BOM and line endings stay."""

import json
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import accumulate

from skillkeeper.skills.checks.problems import TextReplacement
from skillkeeper.skills.checks.spec import is_valid_name
from skillkeeper.skills.document import FRONT_MATTER, is_yaml, parse_document, without_lone_cr, written_fields
from skillkeeper.skills.hidden import hidden_offsets

_REMOVABLE = re.compile(r"[\u200b\u202a-\u202e\u2060\u2066-\u2069\ufeff\U000e0000-\U000e007f]")
# They have a job in scripts that run right to left or have no spaces, in escaping backticks,
# and in a line that is about them.
_NEEDS_THEM = re.compile(
    r"[\u0590-\u08ff\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]|`[\u200b\u2060]|[\u200b\u2060]`"
    r"|(?i:zero.width|invisible|U\+20[0-6])"
)

Splice = tuple[int, int, str]
"""A start, an end, and what takes the place of the text between them."""


def replaced(text: str, replacements: Sequence[TextReplacement]) -> Iterator[Splice]:
    """A replacement whose old text is not in its place is left out."""
    lines = without_lone_cr(text).removeprefix("\ufeff").split("\n")
    starts = list(accumulate((len(line) + 1 for line in lines), initial=int(text.startswith("\ufeff"))))
    for each in replacements:
        if each.line <= len(lines) and lines[each.line - 1].startswith(each.old, each.column):
            start = starts[each.line - 1] + each.column
            yield start, start + len(each.old), each.new.replace("\n", _newline_of(text))


def hidden_removed(text: str, lines: Container[int]) -> Iterator[Splice]:
    start = int(text.startswith("\ufeff"))
    for number, line in enumerate(without_lone_cr(text)[start:].split("\n"), 1):
        if number in lines and _REMOVABLE.search(line) and not _NEEDS_THEM.search(line):
            yield from (
                (start + at, start + at + 1, "") for at in hidden_offsets(line) if _REMOVABLE.match(line, at)
            )
        start += len(line) + 1


def name_set(text: str, folder: str) -> Iterator[Splice]:
    """Only a name that is missing, or is the folder's in other letters: any other would rename the skill."""
    document, front = parse_document(text.encode()), FRONT_MATTER.match(text)
    if not front or not is_valid_name(folder) or is_valid_name(document.name):
        return
    fields = written_fields(text)
    if field := next((each for each in reversed(fields) if each[1] == "name"), None):
        slug = "-".join(re.findall(r"[^\W_]+", document.name.lower()))
        if slug == folder and (at := text.find(document.name, *field.span(2))) >= 0:
            yield at, at + len(document.name), folder
    elif fields and "name" not in map(str.lower, document.fields):
        yield fields[0].start(), fields[0].start(), f"name: {folder}{_newline_of(text)}"


def values_quoted(text: str) -> list[Splice]:
    """Kept only if strict clients then read just what lenient ones did."""
    splices = []
    for field in written_fields(text):
        first_line = field[2].partition("\n")[0].strip()
        if first_line[:1] not in ("", *"\"'{|>") and not is_yaml(field[0]):
            value = json.dumps(" ".join(field[2].split()), ensure_ascii=False)
            splices.append((field.start(2), field.start(2) + len(field[2].rstrip()), f" {value}"))
    old, new = parse_document(text.encode()), parse_document(spliced(text, splices).encode())
    return splices if old.yaml_fault and not new.yaml_fault and new.fields == old.fields else []


def spliced(text: str, splices: Iterable[Splice]) -> str:
    parts, done = list[str](), 0
    for start, end, new in sorted(set(splices)):
        if start >= done:
            parts += text[done:start], new
            done = end
    return "".join(parts) + text[done:]


def _newline_of(text: str) -> str:
    return found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"
