"""SKILL.md, read as leniently as agents read it."""

import re
from dataclasses import dataclass
from typing import Any

import yaml

from skillkeeper.errors import SkillError
from skillkeeper.skills.layout import SKILL_FILE
from skillkeeper.skills.yaml_size import growth

MAX_DOCUMENT_BYTES = 1 << 20
MAX_FRONT_MATTER = 20_000
MAX_NESTING = 32
MAX_EXPANDED = 10 * MAX_FRONT_MATTER

_BOM = "(?:\ufeff)?"
_BLOCK = rf"\A{_BOM}(?:[^\S\n]*+\n)*+{_BOM}---[ \t]*+\r?\n((?:.*+\n)*?)---[ \t]*+(?:\r?\n|\Z)"
FRONT_MATTER = re.compile(_BLOCK)
FRONT_MATTER_IN_BYTES = re.compile(_BLOCK.encode())
_FIELD = re.compile(r"^([\w-]++):(.*+(?:(?:\n#.*+|\n[ \t\r]*+$)*+\n(?![\w-]++:|\Z).*+)*+)", re.MULTILINE)


@dataclass(frozen=True)
class Document:
    text: str
    fields: dict[str, Any]
    yaml_fault: tuple[int, str] | None = None
    """The line and the complaint, when the front matter could only be read leniently."""

    @property
    def body(self) -> str:
        return FRONT_MATTER.sub("", self.text)

    @property
    def name(self) -> str:
        return self._text_field("name")

    @property
    def description(self) -> str:
        return self._text_field("description")

    def line_of(self, field: str) -> int:
        return next(
            (line_at(self.text, each.start()) for each in written_fields(self.text) if each[1] == field), 1
        )

    def source_of(self, field: str) -> str:
        """The field as it is written, with its name and any further lines."""
        return next((each[0].rstrip() for each in written_fields(self.text) if each[1] == field), "")

    def _text_field(self, field: str) -> str:
        value = self.fields.get(field)
        return value.strip() if isinstance(value, str) else ""


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def written_fields(text: str) -> list[re.Match[str]]:
    """The name and the value of each field, where they stand in SKILL.md."""
    front = FRONT_MATTER.match(text)
    return list(_FIELD.finditer(text, *front.span(1))) if front else []


def without_lone_cr(text: str) -> str:
    """Markdown, Python and editors all end a line there. Every character keeps its offset."""
    return re.sub(r"\r(?!\n)", "\n", text)


def text_of(content: bytes, path: str) -> str:
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise SkillError(f"{path} is not UTF-8 text (line {line}).", "Save it as UTF-8.") from error


def parse_document(content: bytes) -> Document:
    text = text_of(content, SKILL_FILE)
    found = FRONT_MATTER.match(text)
    if not found:
        raise _without_front_matter(text)
    if len(found[1]) > MAX_FRONT_MATTER:
        raise SkillError(
            f"The front matter is over {MAX_FRONT_MATTER:,} characters.", "Move text to the body."
        )
    try:
        return Document(text, _mapping(found[1]))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = line_at(text, found.start(1)) + (mark.line if mark else 0)
        complaint = getattr(error, "problem", None) or str(error).partition("\n")[0]
        return Document(text, _field_by_field(found[1]), (line, complaint))


def is_yaml(source: str) -> bool:
    try:
        _mapping(source)
    except yaml.YAMLError:
        return False
    return True


def _without_front_matter(text: str) -> SkillError:
    if text.lstrip().startswith("---\n"):
        return SkillError("The front matter is never closed.", "End it with a `---` line.")
    if late := re.search(r"^---\nname:", text[:MAX_FRONT_MATTER], re.MULTILINE):
        return SkillError(
            f"{SKILL_FILE} has no front matter at its top; it starts on line {line_at(text, late.start())}.",
            "Move what is above it into the body.",
        )
    if re.fullmatch(r"[\w./-]{1,500}\.md\n?", text):
        return SkillError(
            f"{SKILL_FILE} holds only a path, like a link that git checked out as a file.",
            "Clone with `-c core.symlinks=true`.",
        )
    return SkillError(
        f"{SKILL_FILE} has no front matter.", "Start it with `name` and `description` between `---` lines."
    )


def _mapping(source: str) -> dict[str, Any]:
    _refuse_bombs(source)
    # The base loader keeps every value as text: `name: 2048` is a name.
    loaded = yaml.load(source, yaml.CBaseLoader)
    if loaded and not isinstance(loaded, dict):
        raise yaml.YAMLError("a plain space must follow each field's colon")
    return loaded or {}


def _refuse_bombs(source: str) -> None:
    for _, depth, size in growth(yaml.parse(source, yaml.CBaseLoader)):
        if depth > MAX_NESTING:
            raise SkillError(
                f"The front matter is nested too deeply: over {MAX_NESTING} levels.", "Flatten it."
            )
        if size > MAX_EXPANDED:
            raise SkillError(
                f"The front matter expands to over {MAX_EXPANDED:,} characters.", "Use fewer aliases."
            )


def _field_by_field(source: str) -> dict[str, Any]:
    """A field that is not YAML, most often for a `: ` in a sentence, is taken as plain text."""
    above_the_first = _FIELD.split(source, maxsplit=1)[0]
    fields = _mapping(above_the_first) if is_yaml(above_the_first) else {}
    for field in _FIELD.finditer(source):
        try:
            fields |= _mapping(field[0])
        except yaml.YAMLError:
            fields[field[1]] = " ".join(field[2].split())
    return fields
