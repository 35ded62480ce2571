"""Adding to a skill's eval files. Every byte that they hold stays as it is."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

from skillkeeper.errors import SkillError
from skillkeeper.git.overlay import Overlay
from skillkeeper.git.repository import Repository
from skillkeeper.skills.cases import Case
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.evals.guide import LIST_KEYS
from skillkeeper.skills.evals.loading import load_cases, query_file
from skillkeeper.skills.evals.sources import EVAL_FILE, QUERY_FILES
from skillkeeper.skills.layout import SKILL_FILE, prefix_of
from skillkeeper.skills.skill import write_files
from skillkeeper.state.drafts import DraftedCase, DraftedQuery

CaseFields = Mapping[str, Any]
Additions = dict[str, bytes]
"""New and grown files, by path from the repository root."""

_WRITTEN_BY = {"written_by": "model"}
_PUNCTUATION = re.compile(r"[\ufeff\s{:,]*")


def additions(
    folder: SkillFolder, cases: Sequence[DraftedCase], queries: Sequence[DraftedQuery] = ()
) -> Additions:
    files = {f"{_home(case)}/{path}": text.encode() for case in cases for path, text in case.files.items()}
    if cases:
        files[EVAL_FILE] = _grown(folder, EVAL_FILE, [_entry(case) for case in cases])
    if queries:
        file = query_file(folder) or QUERY_FILES[0]
        files[file] = _grown(folder, file, [query.model_dump() | _WRITTEN_BY for query in queries])
    added = {prefix_of(folder.path) + file: content for file, content in files.items()}
    _require_no_links(folder, added)
    return added


def with_additions(folder: SkillFolder, added: Additions) -> SkillFolder:
    """The folder as it will be, so that a drafted case is read just as it will be once merged."""
    if not added:
        return folder
    return SkillFolder(Overlay(folder.snapshot, added), folder.path, sorted({*folder.paths_below, *added}))


def write_additions(repository: Repository, folder: SkillFolder, added: Additions) -> None:
    """`folder` is the working tree's, which leaves out what git ignores. None of that is overwritten."""
    root, inputs = repository.root.resolve(), f"{prefix_of(folder.path)}evals/files/"
    new = [path for path in added if path not in folder.snapshot.modes]
    ignored = [path for path in new if repository.ignores(path)]
    rule = {f"{inputs}.gitignore": b"# Inputs of eval cases, whatever their names.\n!*\n"} if ignored else {}
    for path in (*new, *rule):
        is_lost = path in ignored and (not path.startswith(inputs) or repository.ignores(inputs))
        if is_lost or (root / path).exists() or (root / path).resolve() != root / path:
            raise SkillError(
                f"{(*ignored, path)[0]} is ignored by git, so nothing was written.", "Stop ignoring it."
            )
    write_files(root, added | rule)


def as_case(folder: SkillFolder, drafted: DraftedCase) -> Case:
    """Raises SkillError if the case would not load."""
    bare = SkillFolder(folder.snapshot, folder.path, [prefix_of(folder.path) + SKILL_FILE])
    cases = load_cases(with_additions(bare, additions(bare, [drafted])))
    return next(case for case in cases if case.id == drafted.id)


def require_room(folder: SkillFolder) -> None:
    """Before anything is spent on cases that could not be added."""
    _require_no_links(folder, [prefix_of(folder.path) + file for file in (EVAL_FILE, "evals/files/any")])


def _home(case: DraftedCase) -> str:
    return f"evals/files/{case.id}"


def _entry(case: DraftedCase) -> CaseFields:
    files = sorted({f"{_home(case)}/{path.partition('/')[0]}" for path in case.files})
    fields = case.model_dump(mode="json") | {"files": files} | _WRITTEN_BY
    return {key: value for key, value in fields.items() if value}


def _require_no_links(folder: SkillFolder, added: Iterable[str]) -> None:
    """Writing through a link would change a file that is not the skill's."""
    modes = folder.snapshot.modes
    for path in added:
        blocked = [str(each) for each in PurePosixPath(path).parents if str(each) in modes]
        if blocked or (path in modes and folder.snapshot.is_link(path)):
            raise SkillError(
                f"Cases cannot be added: {(*blocked, path)[0]} is a link, or a file in place of a folder.",
                "Put the real thing in its place, or set `enabled = false` under [draft].",
            )


def _grown(folder: SkillFolder, file: str, entries: Sequence[CaseFields]) -> bytes:
    if file in folder.files:
        return appended(folder.read(file).decode(), entries).encode()
    whole = {"skill_name": folder.name, "evals": entries} if file == EVAL_FILE else entries
    return f"{json.dumps(whole, indent=2, ensure_ascii=False)}\n".encode()


def appended(text: str, entries: Sequence[CaseFields]) -> str:
    """`text` is an eval file that loads: a list, by itself or under one of the usual keys."""
    values = list(_values(text))
    members = {key[0]: value for key, value in zip(values[::2], values[1::2], strict=False)}
    lists = (members[key] for key in LIST_KEYS if key in members and members[key][0] is not None)
    present, start, end = next(lists, values[0])
    head = text[: end - 1].rstrip()
    first_line = re.match(r"\[\s*\n([ \t]+)", text[start:end])
    step = re.search(r"\n([ \t]+)", text)
    lines = ",\n".join(json.dumps(e, indent=step[1] if step else 2, ensure_ascii=False) for e in entries)
    margin = first_line[1] if first_line else "  "
    block = "\n".join(margin + line for line in lines.split("\n"))
    added = f"{',' * bool(present)}\n{block}".replace("\n", "\r\n" if "\r\n" in text else "\n")
    return head + added + text[len(head) :]


def _values(text: str) -> Iterator[tuple[Any, int, int]]:
    """The top list, or the top object's keys and values, each with its place."""
    end = 0
    while (skipped := _PUNCTUATION.match(text, end)) and text[skipped.end() :][:1] not in ("}", ""):
        value, end = json.JSONDecoder().raw_decode(text, skipped.end())
        yield value, skipped.end(), end
