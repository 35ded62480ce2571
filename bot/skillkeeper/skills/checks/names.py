"""Names that a Python script uses and never defines, as Ruff finds them. Ruff runs none of the code."""

import ast
import json
import posixpath
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from pathlib import Path

from skillkeeper.processes.child import run_child
from skillkeeper.skills.checks.problems import MOST_PLACES, AutoFix, Problem, TextReplacement

_TIMEOUT_S = 60
_RUFF = "check --isolated --no-cache --exit-zero --output-format=json --select=F821 --target-version=py314"
# Only names that nobody would mean otherwise. `datetime` and `time` may be the module or what is in it.
_IMPORTED_FROM = {
    "Path": "pathlib",
    **dict.fromkeys(("defaultdict", "deque", "namedtuple"), "collections"),
    **dict.fromkeys(("Any", "Optional", "Union", "List", "Dict", "Tuple", "Set", "Callable"), "typing"),
    "dataclass": "dataclasses",
    "timedelta": "datetime",
}
_MODULES = (
    "argparse asyncio base64 collections contextlib copy csv functools glob hashlib io itertools json "
    "logging math os pathlib pickle platform random re shlex shutil signal socket sqlite3 statistics string "
    "struct subprocess sys tempfile textwrap threading time traceback typing uuid warnings zipfile"
)
_DEFINES_NAMES_UNSEEN = re.compile(
    rb"globals\(\)(?:\.update|\[)|(?<![\w.])exec\(|except NameError|builtins\.\w+ ="
)


@dataclass(frozen=True)
class NameAnalysis:
    may_not_parse: bool
    undefined: Sequence[tuple[str, int]] = ()
    """Each name with its line."""


def analysed(sources: Sequence[bytes]) -> list[NameAnalysis]:
    """If Ruff fails, every source is left for Python's own parser."""
    if not sources:
        return []
    from ruff import find_ruff_bin  # type: ignore[import-untyped]

    with tempfile.TemporaryDirectory() as folder:
        for number, source in enumerate(sources):
            Path(folder, f"{number}.py").write_bytes(source)
        command = [find_ruff_bin(), *_RUFF.split(), "--no-respect-gitignore", "."]
        done = run_child(
            command, env={}, stdin="", timeout_s=_TIMEOUT_S, max_bytes=32 << 20, cwd=Path(folder)
        )
    try:
        reports = json.loads(done.output)
    except ValueError:
        return [NameAnalysis(may_not_parse=True)] * len(sources)
    rejected, names = set[int](), dict[int, list[tuple[str, int]]]()
    for report in reports:
        number = int(Path(report["filename"]).stem)
        if report["code"] == "F821":
            names.setdefault(number, []).append((report["message"].split("`")[1], report["location"]["row"]))
        else:
            rejected.add(number)
    return [NameAnalysis(number in rejected, names.get(number, ())) for number in range(len(sources))]


def name_problems(source: bytes, undefined: Sequence[tuple[str, int]], file: str) -> Iterator[Problem]:
    if not undefined or _DEFINES_NAMES_UNSEEN.search(source):
        return
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        tree = None  # it needs a newer Python than ours
    is_type = cache(lambda name: tree is not None and not _is_evaluated(name, tree))
    cure_for = cache(lambda name: _importing(name, tree, file) if tree else None)
    for name, line in undefined[:MOST_PLACES]:
        message = f"It uses `{name}`, which it never defines or imports"
        if is_type(name):
            yield Problem("undefined-name", "warning", f"{message}, as a type.", line, file)
        else:
            yield Problem(
                "undefined-name", "error", f"{message}: Python stops there.", line, file, cure_for(name)
            )


def _is_evaluated(name: str, tree: ast.Module) -> bool:
    """A type in quotes is not, and nor is any under `from __future__ import annotations`."""
    uses = {each for each in ast.walk(tree) if isinstance(each, ast.Name) and each.id == name}
    are_postponed = any(
        isinstance(each, ast.ImportFrom) and each.module == "__future__" for each in tree.body
    )
    for node in ast.walk(tree):
        annotation = getattr(node, "annotation", None) or getattr(node, "returns", None)
        if annotation and (are_postponed or (isinstance(node, ast.AnnAssign) and node not in tree.body)):
            uses -= set(ast.walk(annotation))
    return bool(uses)


def _importing(name: str, tree: ast.Module, file: str) -> AutoFix | None:
    """Among the imports at the top, in the alphabet's order."""
    if name in _IMPORTED_FROM:
        statement = f"from {_IMPORTED_FROM[name]} import {name}"
    elif name in _MODULES.split() and _is_used_as_module(name, tree):
        statement = f"import {name}"
    else:
        return None
    before = next(
        each for each in tree.body[ast.get_docstring(tree) is not None :] if not _precedes(each, statement)
    )
    earlier = tree.body[: tree.body.index(before)]
    if earlier and _is_import(earlier[-1]):
        line = (earlier[-1].end_lineno or 0) + 1
    else:
        line = min(each.lineno for each in (before, *getattr(before, "decorator_list", ())))
    if before.col_offset:
        return None
    return AutoFix(
        f"Import {name} in {posixpath.basename(file)}", (TextReplacement(line, 0, "", f"{statement}\n"),)
    )


def _is_import(node: ast.stmt) -> bool:
    return isinstance(node, ast.Import | ast.ImportFrom)


def _precedes(node: ast.stmt, statement: str) -> bool:
    if not _is_import(node):
        return False
    written = ast.unparse(node)
    module = written.split()[1].partition(".")[0]
    is_earlier = (written.startswith("from"), written) < (statement.startswith("from"), statement)
    return module == "__future__" or (is_earlier and module in sys.stdlib_module_names)


def _is_used_as_module(name: str, tree: ast.Module) -> bool:
    """`json.dumps` is, but `json` alone or `string.strip()` is a variable that someone forgot."""
    uses = sum(isinstance(each, ast.Name) and each.id == name for each in ast.walk(tree))
    attributes = [
        each.attr
        for each in ast.walk(tree)
        if isinstance(each, ast.Attribute) and isinstance(each.value, ast.Name) and each.value.id == name
    ]
    module = import_module(name)  # one of the standard library's, from the list above
    return len(attributes) == uses and all(hasattr(module, each) for each in attributes)
