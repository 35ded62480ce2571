"""The repairs that need no judgement. Each works on the text as saved, so BOMs and line endings stay."""

import json
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from skillkeeper.errors import SkillError
from skillkeeper.git.snapshots import WorkingSnapshot
from skillkeeper.skills.checks.contents import is_guidance, surroundings_of
from skillkeeper.skills.checks.problems import Rule, SkillReport
from skillkeeper.skills.checks.references import Surroundings, dead_mentions
from skillkeeper.skills.checks.spec import is_valid_name
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.document import (
    FRONT_MATTER,
    MAX_DOCUMENT_BYTES,
    is_yaml,
    parse_document,
    written_fields,
)
from skillkeeper.skills.hidden import hidden_offsets
from skillkeeper.skills.layout import SKILL_FILE, prefix_of

_FIXABLE = ("hidden-character", "yaml", "name", "dead-link", "dead-path", "missing-script")
_REMOVABLE = re.compile(r"[\u200b\u202a-\u202e\u2060\u2066-\u2069\ufeff\U000e0000-\U000e007f]")
# They have a job in scripts that run right to left or have no spaces, and in escaping backticks.
_NEEDS_THEM = re.compile(
    r"[\u0590-\u08ff\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]|`[\u200b\u2060]|[\u200b\u2060]`"
)

_Splice = tuple[int, int, str]


@dataclass(frozen=True)
class Fix:
    path: str
    """From the repository's root."""
    before: bytes
    after: bytes
    rules: tuple[Rule, ...]


def planned_fixes(snapshot: WorkingSnapshot, folder: SkillFolder, report: SkillReport) -> Iterator[Fix]:
    for file in sorted(
        {each.file for each in report.problems if each.rule in _FIXABLE and is_guidance(each.file)}
    ):
        path = prefix_of(folder.path) + file
        if snapshot.size(path) > MAX_DOCUMENT_BYTES:
            continue
        before = snapshot.read_as_saved(path)
        with suppress(UnicodeDecodeError, SkillError):
            # A linked file is also another skill's, whose name and files are not this one's.
            around = None if snapshot.is_link(path) else surroundings_of(folder)
            text, rules = fixed(before.decode(), file, around)
            if rules:
                yield Fix(path, before, text.encode(), rules)


def fixed(text: str, file: str, around: Surroundings | None) -> tuple[str, tuple[Rule, ...]]:
    versions: dict[Rule, str] = {"hidden-character": _spliced(text, _hidden(text))}
    latest = versions["hidden-character"]
    if around:
        latest = versions["dead-link"] = _spliced(latest, _miscased_paths(latest, file, around))
    if around and file == SKILL_FILE:
        latest = versions["name"] = _spliced(latest, _name(latest, posixpath.basename(around.path)))
    if file == SKILL_FILE:
        latest = versions["yaml"] = _quoted(latest)
    earlier = [text, *versions.values()]
    return latest, tuple(rule for rule, old in zip(versions, earlier, strict=False) if versions[rule] != old)


def _hidden(text: str) -> Iterator[_Splice]:
    start = int(text.startswith("\ufeff"))
    for line in text[start:].split("\n"):
        if _REMOVABLE.search(line) and not _NEEDS_THEM.search(line):
            yield from (
                (start + at, start + at + 1, "") for at in hidden_offsets(line) if _REMOVABLE.match(line, at)
            )
        start += len(line) + 1


def _miscased_paths(text: str, file: str, around: Surroundings) -> Iterator[_Splice]:
    """They work on their author's Mac, and nowhere else."""
    for mention, _, _ in dead_mentions(text, file, around):
        written = mention.path.removeprefix("./")
        namesake = around.by_name.get(posixpath.basename(written).lower(), "")
        end = mention.start + len(mention.path)
        for actual in {namesake, namesake.removeprefix(f"{posixpath.dirname(file)}/")}:
            if actual.lower() == written.lower() and text.startswith(mention.path, mention.start):
                yield end - len(written), end, actual


def _name(text: str, folder: str) -> Iterator[_Splice]:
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
        newline = "\r\n" if text.endswith("\r\n", 0, front.start(1)) else "\n"
        yield fields[0].start(), fields[0].start(), f"name: {folder}{newline}"


def _quoted(text: str) -> str:
    """Kept only if strict clients then read just what lenient ones did."""
    splices = []
    for field in written_fields(text):
        first_line = field[2].partition("\n")[0].strip()
        if first_line[:1] not in ("", *"\"'{|>") and not is_yaml(field[0]):
            value = json.dumps(" ".join(field[2].split()), ensure_ascii=False)
            splices.append((field.start(2), field.start(2) + len(field[2].rstrip()), f" {value}"))
    quoted = _spliced(text, splices)
    old, new = parse_document(text.encode()), parse_document(quoted.encode())
    return quoted if old.yaml_fault and not new.yaml_fault and new.fields == old.fields else text


def _spliced(text: str, splices: Iterable[_Splice]) -> str:
    parts, done = list[str](), 0
    for start, end, new in sorted(set(splices)):
        if start >= done:
            parts += text[done:start], new
            done = end
    return "".join(parts) + text[done:]
