"""The editor: it applies edits by exact anchors, and leaves every other byte as it was."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from typing import Literal

from unidiff.patch import PatchSet

from skillkeeper.git.commits import patch_of
from skillkeeper.records import Record
from skillkeeper.skills.document import FRONT_MATTER
from skillkeeper.skills.layout import is_eval_file
from skillkeeper.skills.skill import Skill, stays_inside

Operation = Literal["append", "prepend", "replace", "delete"]
MAX_EDITS = 8
_NEW_FILE = re.compile(r"(references|scripts|assets)/(?!(?i:skill\.md))\w[\w.-]{0,99}")


class Edit(Record):
    file: str
    operation: Operation
    anchor: str
    text: str

    def plain(self) -> "Edit":
        """Without the fields that a model's reply adds."""
        return Edit(file=self.file, operation=self.operation, anchor=self.anchor, text=self.text)


class EditError(ValueError):
    """Worded for the model that wrote the edit."""


def apply_edits(skill: Skill, edits: Iterable[Edit]) -> Skill:
    files = dict(skill.files)
    for edit in edits:
        _require_editable(edit, skill, files)
        try:
            files[edit.file] = _edited(files.get(edit.file, b"").decode(), edit).encode()
        except UnicodeError as error:
            raise EditError(f"{edit.file} is not UTF-8 text") from error
    return replace(skill, files=files)


def _require_editable(edit: Edit, skill: Skill, files: dict[str, bytes]) -> None:
    if not stays_inside(edit.file):
        raise EditError(f"{edit.file!r} is not a path inside the skill's folder")
    if is_eval_file(edit.file):
        raise EditError(f"{edit.file} is an eval file")
    if edit.file in skill.links:
        raise EditError(f"{edit.file} is a link to a file elsewhere")
    if edit.file in files:
        return
    if edit.anchor or edit.operation != "append":
        raise EditError(f"the skill has no file {edit.file}")
    if not _NEW_FILE.fullmatch(edit.file):
        raise EditError("a new file goes directly in references/, scripts/ or assets/")
    new = f"{edit.file.lower()}/"
    if any(
        new.startswith(old) or old.startswith(new)
        for old in (f"{file.lower()}/" for file in {*files, *skill.others})
    ):
        raise EditError(f"{edit.file} clashes with a file or folder of the skill")


def _edited(content: str, edit: Edit) -> str:
    newline = "\r\n" if content.count("\r\n") * 2 > content.count("\n") else "\n"
    text = "" if edit.operation == "delete" else re.sub(r"\r?\n", newline, edit.text)
    if edit.operation in ("replace", "delete"):
        start, end = _span(content, edit)
        if not text and content[:start][-1:] in ("", "\n") and content[end - 1] != "\n":
            end += len(newline) if content.startswith(newline, end) else 0
        return content[:start] + text + content[end:]
    at = _insertion_point(content, edit)
    before, after = content[:at], content[at:]
    if before.lstrip("\ufeff") and not before.endswith("\n"):
        before += newline
    if not edit.anchor:
        text = text.strip("\r\n")
        # At either end of a file the text is a paragraph of its own.
        text = newline + text if before.strip("\ufeff") and not before.endswith(newline * 2) else text
        text = text + newline * 2 if after and not after.startswith(newline) else text
    return before + text + ("" if text.endswith("\n") else newline) + after


def _insertion_point(content: str, edit: Edit) -> int:
    top = int(content.startswith("\ufeff"))
    if not edit.anchor:
        heading = FRONT_MATTER.match(content) or re.match(r"#!.*\n", content)
        return len(content) if edit.operation == "append" else heading.end() if heading else top
    start, end = _span(content, edit)
    if edit.operation == "prepend":
        return content.rfind("\n", 0, start) + 1 or top
    return content.find("\n", end - 1) + 1 or len(content)


def _span(content: str, edit: Edit) -> tuple[int, int]:
    if not edit.anchor:
        raise EditError(f"a {edit.operation} needs an anchor")
    pattern = r"\r?\n".join(re.escape(line) for line in re.split(r"\r?\n", edit.anchor))
    spans = [found.span() for found in re.finditer(pattern, content)]
    if len(spans) != 1:
        raise EditError(f"the anchor {edit.anchor[:80]!r} occurs {len(spans)} times in {edit.file}, not once")
    return spans[0]


def edits_between(before: Skill, after: Skill) -> tuple[Edit, ...]:
    """Edits that turn one into the other, each on as few whole lines as make a unique anchor."""
    changed = (file for file in sorted(after.files) if before.files.get(file) != after.files[file])
    try:
        return tuple(
            edit
            for file in changed
            for edit in _edits_of(file, before.files.get(file, b"").decode(), after.files[file].decode())
        )
    except UnicodeError as error:
        raise EditError("a file to be changed is not UTF-8 text") from error


def _edits_of(file: str, old: str, new: str) -> Iterator[Edit]:
    if not old:
        yield Edit(file=file, operation="append", anchor="", text=new)
        return
    lines, wanted = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (old, new))
    # From the bottom up, so that the lines above keep their numbers.
    for tag, start, end, first, last in reversed(SequenceMatcher(None, lines, wanted).get_opcodes()):
        if tag != "equal":
            whole, reach = "".join(lines).replace("\r\n", "\n"), 0
            while True:
                above, below = lines[max(start - reach, 0) : start], lines[end : end + reach]
                anchor = "".join((*above, *lines[start:end], *below))
                if anchor and whole.find(plain := anchor.replace("\r\n", "\n")) == whole.rfind(plain):
                    break
                reach = 2 * reach or 1
            text = "".join((*above, *wanted[first:last], *below))
            yield Edit(file=file, operation="replace", anchor=anchor, text=text)
            lines[start:end] = wanted[first:last]


@dataclass(frozen=True)
class FileChange:
    file: str
    patch: str
    added: str
    removed: str


def changes_between(before: Skill, after: Skill) -> list[FileChange]:
    changes = []
    for file in sorted({*before.files, *after.files}):
        if before.files.get(file) != after.files.get(file):
            patch = patch_of(after.path_from_root(file), before.files.get(file), after.files.get(file))
            # unidiff trips over unusual paths, so it gets the hunks under a stand-in.
            hunks = "--- a\n+++ b\n" + "".join(patch.partition("\n@@")[1:]).lstrip("\n")
            lines = [line for patched in PatchSet(hunks) for hunk in patched for line in hunk]
            added = "".join(line.value for line in lines if line.is_added)
            removed = "".join(line.value for line in lines if line.is_removed)
            changes.append(FileChange(file, patch, added, removed))
    return changes
