"""A skill's evals as earlier commits had them. They are read loosely: a fault in one case loses no other."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, get_args

from skillkeeper.errors import SkillError
from skillkeeper.git.changes import Changes, changes_since
from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import CommitSnapshot
from skillkeeper.skills.cases import Side
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.evals.case_folders import definition_in, whole_prompt
from skillkeeper.skills.evals.documents import read_data, read_markdown
from skillkeeper.skills.evals.fields import Fields, first, prompt_in
from skillkeeper.skills.evals.guide import entries_in
from skillkeeper.skills.evals.inputs import EvalInputs
from skillkeeper.skills.evals.reading import EvalCollector
from skillkeeper.skills.evals.sources import CASE_FILES, sources_among
from skillkeeper.skills.evals.wordings import Wording
from skillkeeper.skills.layout import parent_of

SIDES_KEPT_SINCE = 1798848000
"""2027-01-02. Until then each version was split by itself, so the last of those is where the split starts."""

Paths = tuple[str, ...]


def versions_of(repository: Repository, tip: str, paths: Paths) -> list[tuple[str, Paths]]:
    """Oldest first, each commit that changed the files or folders at `paths`, and where they then were."""
    changes, versions = _changes(repository, tip), []
    for commit, touched in changes.newest_first:
        homes = tuple(f"{path}/" for path in paths)
        if ours := {new: old for new, old in touched.items() if f"{new}/".startswith(homes)}:
            versions.append((commit, paths))
            paths = tuple(sorted({*paths, *(home_of(old) for new, old in ours.items() if old != new)}))
    return [*([(changes.base, paths)] if changes.base else []), *reversed(versions)]


@lru_cache(maxsize=256)
def wordings_at(repository: Repository, commit: str, paths: Paths, of_cases: bool) -> Sequence[Wording]:
    """Of the files of cases, or of those of trigger queries."""
    snapshot = CommitSnapshot(repository, commit, only=paths)
    wordings: list[Wording] = []
    for source in sources_among(snapshot, "", [path for path in snapshot.modes if "eval" in path]):
        if source.holds_cases == of_cases and source.kind != "unknown":
            reading = EvalCollector(SkillFolder(snapshot, ".", ()), source, EvalInputs(snapshot, ()))
            with suppress(SkillError), reading.blaming():
                wordings += _wordings(reading)
    return wordings


@lru_cache(maxsize=16)
def eval_files_at(repository: Repository, commit: str) -> list[str]:
    return [path for path in repository.listing("ls-tree", "-rz", "--name-only", commit) if "eval" in path]


@lru_cache(maxsize=16)
def _changes(repository: Repository, tip: str) -> Changes:
    return changes_since(repository, tip, SIDES_KEPT_SINCE, "*eval*")


def home_of(path: str) -> str:
    """The files of a case folder are read together."""
    is_part = posixpath.basename(path) in ("prompt.md", *CASE_FILES) or parent_of(path).endswith("/graders")
    return parent_of(path).removesuffix("/graders") if is_part else path


def _wordings(reading: EvalCollector) -> Iterator[Wording]:
    snapshot, source = reading.folder.snapshot, reading.source
    if source.kind == "case folder":
        fields = definition_in(reading)[1]
        yield _wording(whole_prompt(fields), posixpath.basename(source.path), fields)
        return
    loaded: Any = [read_markdown(snapshot, source.path)[0]] if source.path.endswith(".md") else None
    for number, entry in enumerate(entries_in(loaded or read_data(snapshot, source.path)), start=1):
        with suppress(ValueError):
            yield _wording(prompt_in(entry), str(first(entry, "id", "name", default=number)), entry)


def _wording(prompt: str, case_id: str, entry: Fields) -> Wording:
    split = entry.get("split") if entry.get("split") in get_args(Side) else None
    return Wording.of(prompt, case_id, entry.get("origin"), split)
