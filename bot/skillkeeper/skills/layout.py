"""Which folders are skills and which files are theirs, judged from paths alone."""

import posixpath
import re
from collections.abc import Container, Iterable
from functools import lru_cache
from typing import Literal

Component = Literal["instructions", "scripts", "references", "configurations", "templates"]

SKILL_FILE = "SKILL.md"
ROOT = "."
TEMPLATE_SUFFIXES = (".tmpl", ".template", ".tpl", ".j2", ".jinja", ".hbs", ".in")

_INSTRUCTIONS = {SKILL_FILE + suffix for suffix in ("", *TEMPLATE_SUFFIXES)}
_FIXTURE_FOLDERS = {"tests", "test", "__tests__", "fixtures", "__fixtures__", "testdata", "node_modules"}
_MATERIAL_FOLDERS = {"assets", "templates", "template", "evals"}
_STANDARD_FOLDERS = ("scripts/", "references/", "reference/", "assets/", "templates/", "evals/")
_REPOSITORY_FILE = re.compile(
    r"\.|(readme|changelog|contributing|licen[cs]e|version|todos?|claude|agents)([._-]|$)"
    r"|(package\.json|pyproject\.toml|skillkeeper(\.toml|-baseline\.json)|makefile)$",
    re.IGNORECASE,
)
# `../evals-extra/` is a plugin's further evals, as a link in one of its skills would reach them.
_EVAL_FILE = re.compile(
    r"(^|/)(evals?/|\.\./evals-[^/]+/|(evals?|eval_queries)\.(json|ya?ml)$)", re.IGNORECASE
)
_SCRIPT = re.compile(r"\.(py|sh|bash|zsh|[cm]?[jt]s|[jt]sx|rb|pl|ps1|go|rs|cs|java|php|lua|r|swift)$")
_CONFIGURATION = re.compile(r"(\.(json|ya?ml|toml|ini|cfg|conf|lock)|(^|/)(requirements[^/]*\.txt|\.[^/]+))$")
_COMPONENT_FOLDERS: dict[str, Component] = {
    "scripts": "scripts",
    "bin": "scripts",
    "references": "references",
    "reference": "references",
    "assets": "templates",
    "templates": "templates",
    "config": "configurations",
}


def skill_folders(paths: Iterable[str]) -> list[str]:
    """The skills among a snapshot's files, sorted. Fixtures and templates are not skills."""
    holders = {parent_of(path) for path in paths if is_skill_file(path)}
    return sorted(folder for folder in holders if not is_fixture(folder, holders))


def is_fixture(folder: str, holders: Container[str]) -> bool:
    """Whether a SKILL.md here is test data, or another skill's material. `holders` have a SKILL.md."""
    parts = folder.split("/")
    if parts[-2:-1] == ["skills"] and parts[-1] in _FIXTURE_FOLDERS | _MATERIAL_FOLDERS:
        parts.pop()  # `skills/test` is a skill about testing
    return any(
        part in _FIXTURE_FOLDERS
        or (part in _MATERIAL_FOLDERS and ("/".join(parts[:depth]) or ROOT) in holders)
        for depth, part in enumerate(parts)
    )


def own_files(folder: str, paths: Iterable[str], skill_md: str) -> list[str]:
    """The skill's files, relative to its folder and sorted, from the repository paths under it."""
    prefix = prefix_of(folder)
    inside = [path for path in paths if path.startswith(prefix)]
    nested = tuple(f"{other}/" for other in skill_folders(inside) if other != folder)
    own = sorted(path.removeprefix(prefix) for path in inside if not path.startswith(nested))
    if folder != ROOT:
        return own
    mentioned = _mentioned_paths(skill_md)
    return [path for path in own if _belongs_to_root_skill(path, mentioned)]


def _belongs_to_root_skill(path: str, mentioned: Container[str]) -> bool:
    """A root skill shares its folder with the repository: it owns the standard folders and what it names."""
    if path in _INSTRUCTIONS or path.startswith(_STANDARD_FOLDERS):
        return True
    return path in mentioned and not _REPOSITORY_FILE.match(path)


@lru_cache(maxsize=1)
def _mentioned_paths(skill_md: str) -> frozenset[str]:
    """Every word that could be a path, with its tails: `$SKILL_DIR/bin/run` names `bin/run`."""
    likely = " ".join(word for word in set(skill_md.split()) if "/" in word or "." in word[:-1])
    words = {word.rstrip(".") for word in re.findall(r"[\w./-]+", likely)}
    return frozenset(word.split("/", cut)[-1] for word in words for cut in range(min(word.count("/"), 8) + 1))


def is_skill_file(path: str) -> bool:
    return path.endswith("/" + SKILL_FILE) or path == SKILL_FILE


def is_misnamed_skill_file(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name != SKILL_FILE and name.lower().removesuffix(".txt") == SKILL_FILE.lower()


def is_instructions(relative_path: str) -> bool:
    """SKILL.md, or the template that it is built from."""
    return relative_path in _INSTRUCTIONS


def is_eval_file(relative_path: str) -> bool:
    return _EVAL_FILE.search(relative_path) is not None


def component_of(relative_path: str) -> Component:
    if is_instructions(relative_path):
        return "instructions"
    path = relative_path.lower()
    if by_folder := _COMPONENT_FOLDERS.get(path.partition("/")[0]):
        return by_folder
    if _SCRIPT.search(path):
        return "scripts"
    if "template" in path or path.endswith(TEMPLATE_SUFFIXES):
        return "templates"
    return "configurations" if _CONFIGURATION.search(path) else "references"


def is_named(name: str, folder: str, wanted: str) -> bool:
    """Whether a SKILL argument means this skill: by its name, its folder's name, or its path."""
    path = posixpath.normpath(wanted) if wanted else ""
    return path in (name, folder, posixpath.basename(folder), prefix_of(folder) + SKILL_FILE)


def prefix_of(folder: str) -> str:
    return "" if folder == ROOT else f"{folder}/"


def parent_of(path: str) -> str:
    return path.rpartition("/")[0] or ROOT
