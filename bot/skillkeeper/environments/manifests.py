"""Needs from files made for installers: PEP 723 headers, requirements files, pyproject.toml, package.json."""

import json
import posixpath
import re
import tomllib
from collections.abc import Iterator
from typing import Any

from skillkeeper.environments.packages import Dependency, MissingDependency
from skillkeeper.environments.requirements import ELSEWHERE, need_in

MANIFEST = re.compile(r"(^|/)(requirements[^/]*\.(txt|in)|pyproject\.toml|package\.json)$")
_MALFORMED = (ValueError, AttributeError, TypeError, RecursionError)
_HEADER = re.compile(r"(?m)^# /// script[ \t]*\n((?:#(?! ///[ \t]*$).*\n)*+)# ///[ \t]*$")


class PythonVersions(str):
    """Such as `>=3.12`."""


ManifestEntry = Dependency | MissingDependency | PythonVersions | None


def needs_in_manifest(file: str, text: str) -> Iterator[ManifestEntry]:
    name = posixpath.basename(file)
    try:
        if name == "package.json":
            yield from _package_json(file, text)
        elif name == "pyproject.toml":
            settings = tomllib.loads(text)
            yield from _project(settings.get("project", {}), settings, file, text)
        else:
            yield from needs_in_requirements(file, text)
    except _MALFORMED:
        yield _unreadable(file)


def needs_in_headers(file: str, text: str) -> Iterator[ManifestEntry]:
    for header in _HEADER.finditer(text):
        try:
            settings = tomllib.loads(re.sub(r"(?m)^# ?", "", header[1]))
            yield from _project(settings, settings, file, text, header.start())
        except _MALFORMED:
            yield _unreadable(file)


def _unreadable(file: str) -> MissingDependency:
    return MissingDependency(file, "does not parse, so none of its packages is installed", file=file)


def needs_in_requirements(file: str, text: str) -> Iterator[ManifestEntry]:
    has_own_index = re.search(r"(?m)^\s*(-i|--(extra-)?index-url)\b", text)
    for number, line in enumerate(text.splitlines(), start=1):
        wanted = re.split(r"(?:^|\s)(?:#|--hash|\\$)", line)[0].strip().removeprefix("-e ")
        found = need_in(wanted, "python", file, number)
        yield found.lacking(ELSEWHERE) if has_own_index and isinstance(found, Dependency) else found


def _project(
    project: dict[str, Any], settings: dict[str, Any], file: str, text: str, start: int = 0
) -> Iterator[ManifestEntry]:
    if versions := project.get("requires-python"):
        yield PythonVersions(versions)
    sources = {
        name.lower().replace("_", "-") for name in settings.get("tool", {}).get("uv", {}).get("sources", ())
    }
    listed = project.get("dependencies")
    for wanted in listed if isinstance(listed, list) else ():
        found = need_in(wanted, "python", file, _line_of(wanted, text, start))
        yield found.lacking(ELSEWHERE) if isinstance(found, Dependency) and found.name in sources else found


def _package_json(file: str, text: str) -> Iterator[ManifestEntry]:
    manifest = json.loads(text)
    for name, versions in (manifest.get("devDependencies", {}) | manifest.get("dependencies", {})).items():
        line = _line_of(name, text, max(text.lower().find('dependencies"'), 0))
        found = need_in(f"{name}@{versions or '*'}", "node", file, line)
        if not isinstance(found, Dependency) and isinstance(
            named := need_in(name, "node", file, line), Dependency
        ):
            found = named.lacking(ELSEWHERE)
        yield found


def _line_of(value: str, text: str, start: int) -> int | None:
    found = re.compile(f"[\"']{re.escape(value)}[\"']").search(text, start)
    return text.count("\n", 0, found.start()) + 1 if found else None
