"""The Agent Skills specification's rules for SKILL.md. Of the clients' own fields, only types are checked."""

import json
import posixpath
import re
import unicodedata
from collections.abc import Iterator

from skillkeeper.skills.checks.problems import AutoFix, Problem, TextReplacement
from skillkeeper.skills.document import Document, line_at, written_fields
from skillkeeper.skills.layout import ROOT
from skillkeeper.tokens import characters_within, estimate_tokens

MAX_NAME = 64
MAX_DESCRIPTION = 1024
MAX_COMPATIBILITY = 500
ADVISED_LINES = 500
ADVISED_TOKENS = 5000

_TEXT_FIELDS = ("compatibility", "license", "argument-hint", "model", "agent", "context", "when_to_use")
_SWITCHES = ("disable-model-invocation", "user-invocable")
_BOOLEANS = ("true", "false", "yes", "no", "on", "off", "1", "0")


def spec_problems(document: Document, path: str) -> Iterator[Problem]:
    yield from _yaml(document)
    yield from _name(document, path)
    yield from _description(document)
    yield from _optional_fields(document)
    yield from _length(document)


def is_valid_name(name: str) -> bool:
    return len(name) <= MAX_NAME and name == name.lower() and all(word.isalnum() for word in name.split("-"))


def _yaml(document: Document) -> Iterator[Problem]:
    if document.yaml_fault:
        line, complaint = document.yaml_fault
        yield Problem(
            "yaml", "warning", f"Strict clients reject this YAML ({complaint}). Quote the value.", line
        )
    first: dict[str, re.Match[str]] = {}
    for field in written_fields(document.text):
        if first.setdefault(field[1], field) is not field:
            message = f"Strict clients reject this YAML (`{field[1]}` is given twice). Keep one."
            yield Problem("yaml", "warning", message, line_at(document.text, field.start()))
            return


def _name(document: Document, path: str) -> Iterator[Problem]:
    name, folder = (unicodedata.normalize("NFKC", each) for each in (document.name, posixpath.basename(path)))
    if not is_valid_name(name):
        rule = f"1 to {MAX_NAME} lower-case letters, digits and single inner hyphens"
        message = f"The name `{name}` must be {rule}." if name else _absent(document, "name")
        yield Problem("name", "error", message, document.line_of("name"))
    elif path != ROOT and name != folder:
        message = f"The name `{name}` is not the folder's, `{folder}`."
        yield Problem("name-folder", "warning", message, document.line_of("name"))


def _description(document: Document) -> Iterator[Problem]:
    description, line = document.description, document.line_of("description")
    if not description:
        yield Problem("description", "error", _absent(document, "description"), line)
    elif len(description) > MAX_DESCRIPTION:
        message = f"The description has {len(description):,} characters; give it 1 to {MAX_DESCRIPTION:,}."
        yield Problem("description", "error", message, line)
    elif re.match(r"\s+#\S", document.source_of("description").partition(":")[2].partition(description)[2]):
        message = "YAML takes ` #` for a comment, so agents never see the rest of the description. Quote it."
        yield Problem("description-cut", "warning", message, line)


def _absent(document: Document, field: str) -> str:
    if isinstance(document.fields.get(field), list | dict):
        return f"YAML reads the `{field}` as a list or a table, not as text. Quote it."
    if miscased := next((key for key in document.fields if key != field and key.lower() == field), None):
        return f"Write `{miscased}` as `{field}`."
    return f"Add a `{field}`."


def _optional_fields(document: Document) -> Iterator[Problem]:
    """Warnings, since clients load the skill all the same."""
    compatibility = document.fields.get("compatibility")
    if isinstance(compatibility, str) and (size := len(compatibility.strip())) > MAX_COMPATIBILITY:
        message = f"`compatibility` has {size:,} characters; give it at most {MAX_COMPATIBILITY}."
        yield Problem("compatibility", "warning", message, document.line_of("compatibility"))
    for field, value in document.fields.items():
        if field in _TEXT_FIELDS and not isinstance(value, str):
            message = f"YAML reads `{field}` as a list or a table, and some clients then reject the skill."
            line, cure = document.line_of(field), _quoting(document, field)
            yield Problem("field-type", "warning", f"{message} Write it as quoted text.", line, cure=cure)
        elif field in _SWITCHES and value and str(value).lower() not in _BOOLEANS:
            yield Problem(
                "field-type", "warning", f"`{field}` must be true or false.", document.line_of(field)
            )
        elif field == "metadata" and value and not isinstance(value, dict) and not document.yaml_fault:
            message = "`metadata` must be keys with values."
            yield Problem("field-type", "warning", message, document.line_of(field))


def _quoting(document: Document, field: str) -> AutoFix | None:
    """For a hint such as `[file]`, whose brackets were meant as text."""
    written = next((each for each in written_fields(document.text) if each[1] == field), None)
    if (
        field != "argument-hint"
        or not written
        or not (hint := re.fullmatch(r" +(\[[^\n\"'#]*])\s*", written[2]))
    ):
        return None
    quoted = json.dumps(hint[1], ensure_ascii=False)
    replacement = TextReplacement.at(document.text, written.start(2) + hint.start(1), hint[1], quoted)
    return AutoFix(f"Quote `{field}`", (replacement,))


def _length(document: Document) -> Iterator[Problem]:
    lines, tokens = document.text.count("\n"), estimate_tokens(document.body)
    remedy = "by moving detail to references/."
    if lines > ADVISED_LINES:
        message = f"It has {lines} lines. Keep it under {ADVISED_LINES} {remedy}"
        yield Problem("length", "warning", message, ADVISED_LINES + 1)
    elif tokens > ADVISED_TOKENS:
        message = f"Its body has about {tokens:,} tokens. Keep it under {ADVISED_TOKENS:,} {remedy}"
        passed_at = len(document.text) - len(document.body) + characters_within(document.body, ADVISED_TOKENS)
        yield Problem("length", "warning", message, line_at(document.text, passed_at))
