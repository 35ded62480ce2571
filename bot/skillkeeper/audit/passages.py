"""Places in a skill's files, and fixes as the records have them."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from skillkeeper.redaction import redacted
from skillkeeper.skills.edits import edits_between
from skillkeeper.skills.skill import Skill
from skillkeeper.state.findings import Fix, Passage
from skillkeeper.templates import shortened

MAX_QUOTATION = 400


def passage_at(skill: Skill, file: str, line: int | None) -> Passage:
    lines = skill.texts.get(file, "").split("\n")
    text = lines[line - 1].strip() if line and line <= len(lines) else ""
    return Passage(file=file, line=line, text=shortened(redacted(text), MAX_QUOTATION))


def fix_of(skill: Skill, title: str, files: Mapping[str, bytes], executables: Iterable[str] = ()) -> Fix:
    """`files` holds the whole new content of each file that changes. Raises EditError if one is not text."""
    edits = edits_between(skill, replace(skill, files={**skill.files, **files}))
    return Fix(title=title, edits=edits, executables=tuple(sorted(executables)))
