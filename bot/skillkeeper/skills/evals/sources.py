"""Which files hold evals, judged from their paths and a glance at their text."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from skillkeeper.errors import SkillError
from skillkeeper.git.snapshots import Snapshot
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.evals.limits import MAX_TEXT_BYTES
from skillkeeper.skills.layout import ROOT, is_eval_file, parent_of, prefix_of

EVAL_FILE = "evals/evals.json"
QUERY_FILES = ("evals/eval_queries.json", "eval_queries.json")
EVALS_FOLDER = re.compile(r"evals?|evals-[^/]+")
TESTS_FOLDER = re.compile(r"tests?")
CASE_FILES = ("case.yaml", "case.yml")

_LIST_FILE = re.compile(r"evals?\.(json|ya?ml)")
_MATERIAL = {"files", "fixture", "fixtures", "input", "inputs", "mocks", "results", "node_modules"}
_ASKS = re.compile(r"""\b(prompt|query)["']?\s*:""")
_LISTS_CASES = re.compile(rf"(?im){_ASKS.pattern}|^\W?scenarios\b")
_GRADES = re.compile(r"""\b(assert|expect|judge|rubric|grader|criteri|check)\w{0,20}["']?\s*:""")
_TRIGGERS = re.compile(r"""\bshould_trigger["']?\s*:""")


@dataclass(frozen=True)
class EvalSource:
    kind: Literal["list", "case folder", "queries", "possible queries", "unknown"]
    path: str
    """A file or, for a case folder, the folder. From the repository's root."""
    doubt: str = ""
    """Why it is not read, though it may be this skill's."""

    @property
    def holds_cases(self) -> bool:
        return self.kind in ("list", "case folder")

    @property
    def is_certain(self) -> bool:
        return self.kind not in ("possible queries", "unknown")


def sources_inside(folder: SkillFolder) -> list[EvalSource]:
    prefix = prefix_of(folder.path)
    # A skill at the root does not own the files beside its SKILL.md, but the evals there are for it.
    beside = [path for path in folder.paths_below if "/" not in path] if folder.path == ROOT else []
    files = {file for file in (*folder.files, *beside) if "eval" in file and is_eval_file(file)}
    usual = {EVAL_FILE: EvalSource("list", prefix + EVAL_FILE)} | {
        file: EvalSource("queries", prefix + file) for file in QUERY_FILES
    }
    others = [file for file in files if file not in usual and ("/" not in file or home_depth(file) == 0)]
    return [
        *(usual[file] for file in usual if file in files),
        *sources_among(folder.snapshot, prefix, others),
    ]


def linked_evals(folder: SkillFolder) -> list[EvalSource]:
    path = f"{prefix_of(folder.path)}evals"
    is_link = path in folder.snapshot.modes and folder.snapshot.is_link(path)
    return [EvalSource("unknown", path, doubt="it is a link to a folder")] if is_link else []


def home_depth(path: str) -> int | None:
    """How many folders lie above the one for evals or tests. `evals-kit` may be only a plugin's name."""
    folders = list(enumerate(path.split("/")[:-1]))
    homes = [n for n, name in folders if EVALS_FOLDER.fullmatch(name) or TESTS_FOLDER.fullmatch(name)]
    return min(homes, key=lambda n: "-" in folders[n][1], default=None)


def sources_among(snapshot: Snapshot, prefix: str, paths: Iterable[str]) -> Iterator[EvalSource]:
    """`paths` are given from `prefix`."""
    ours = {path for path in paths if _MATERIAL.isdisjoint(path.split("/")[home_depth(path) or 0 : -1])}
    folders = _case_folders(ours)
    yield from (
        EvalSource("case folder", prefix + each) for each in sorted(folders) if not _is_in(each, folders)
    )
    for path in sorted(ours):
        if not _is_in(path, folders) and (source := _file_source(snapshot, prefix + path)):
            yield source


def glance(snapshot: Snapshot, path: str) -> str | None:
    with suppress(SkillError):
        return snapshot.read(path, MAX_TEXT_BYTES).decode(errors="replace")
    return None


def _case_folders(paths: set[str]) -> set[str]:
    graded = {parent_of(parent_of(path)) for path in paths if parent_of(path).endswith("/graders")}
    graded |= {parent_of(path) for path in paths if path.endswith("/rubric.md")}
    found = graded & {parent_of(path) for path in paths if path.endswith("/prompt.md")}
    found |= {parent_of(path) for path in paths if posixpath.basename(path) in CASE_FILES}
    return {folder for folder in found if any(map(EVALS_FOLDER.fullmatch, folder.split("/")[:-1]))}


def _is_in(path: str, folders: set[str]) -> bool:
    return any(path[: slash.start()] in folders for slash in re.finditer("/", path))


def _file_source(snapshot: Snapshot, path: str) -> EvalSource | None:
    name = posixpath.basename(path)
    if name == QUERY_FILES[1]:
        return EvalSource("queries", path)
    if name == "prompt.md" or parent_of(path).endswith("/graders"):
        return EvalSource("unknown", path)
    if not name.endswith((".json", ".jsonl", ".yaml", ".yml", ".md")):
        return None
    text = glance(snapshot, path)
    if _LIST_FILE.fullmatch(name):
        # An `eval.yaml` can as well be some program's settings.
        is_list = text is None or "\0" in text or name.startswith("evals.") or _LISTS_CASES.search(text)
        return EvalSource("list", path) if is_list else None
    if not text or (name.endswith(".md") and not text.lstrip("\ufeff \r\n").startswith("---")):
        return None
    if _ASKS.search(text) and _GRADES.search(text):
        return EvalSource("unknown", path)
    return EvalSource("possible queries", path) if _TRIGGERS.search(text) else None
