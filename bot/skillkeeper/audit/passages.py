"""Places in a skill's files, and fixes as the records have them."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import islice

from skillkeeper.redaction import redacted
from skillkeeper.skills.document import line_at
from skillkeeper.skills.edits import changes_between, edits_between
from skillkeeper.skills.skill import Skill
from skillkeeper.state.findings import Fix, Passage
from skillkeeper.templates import shortened

MAX_QUOTATION = 400
_MOST_PLACES = 50


def passage_at(skill: Skill, file: str, line: int | None) -> Passage:
    lines = skill.texts.get(file, "").split("\n")
    text = lines[line - 1].strip() if line and line <= len(lines) else ""
    return Passage(file=file, line=line, text=shortened(redacted(text), MAX_QUOTATION))


def span_of(quotation: str, text: str, near: int | None = None) -> tuple[int, int] | None:
    """Models and formatters rewrap lines, so any white space stands for any other. `near` is a line."""
    pattern = r"\s+".join(map(re.escape, quotation.split()))
    spans = [found.span() for found in islice(re.finditer(pattern, text), _MOST_PLACES)] if pattern else []
    return min(spans, key=lambda span: abs(line_at(text, span[0]) - (near or 0)), default=None)


def located(skill: Skill, passage: Passage) -> Passage | None:
    """With the line that it is on in this version. None if the file does not hold it."""
    text = skill.texts.get(passage.file, "")
    span = span_of(passage.text, text, passage.line)
    return span and Passage(file=passage.file, line=line_at(text, span[0]), text=text[slice(*span)])


def surroundings(skill: Skill, passage: Passage, reach: int) -> str:
    first = (passage.line or 1) - 1
    lines = skill.texts[passage.file].split("\n")
    return "\n".join(lines[max(first - reach, 0) : first + passage.text.count("\n") + reach + 1])


def diff_of(skill: Skill, fix: Fix) -> str:
    modes = (f"chmod +x {skill.path_from_root(file)}\n" for file in fix.executables)
    return "".join((*(change.patch for change in changes_between(skill, fix.applied_to(skill))), *modes))


def fix_of(skill: Skill, title: str, files: Mapping[str, bytes], executables: Iterable[str] = ()) -> Fix:
    """`files` holds the whole new content of each file that changes. Raises EditError if one is not text."""
    edits = edits_between(skill, replace(skill, files={**skill.files, **files}))
    return Fix(title=title, edits=edits, executables=tuple(sorted(executables)))
