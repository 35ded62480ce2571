"""Everything that one skill asks for, from its own files and the config."""

import platform
import posixpath
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from skillkeeper.config import CONFIG_FILE, Config
from skillkeeper.config.environment import SkillEnvironment
from skillkeeper.environments.imports import well_known_imports
from skillkeeper.environments.install_lines import MENTIONS_AN_INSTALLER, wishes_in
from skillkeeper.environments.manifests import (
    MANIFEST,
    ManifestEntry,
    PythonVersions,
    needs_in_headers,
    needs_in_manifest,
    needs_in_requirements,
)
from skillkeeper.environments.packages import Dependency, MissingDependency, Registry
from skillkeeper.environments.reach import ancestors, reached_files
from skillkeeper.environments.repository_files import is_markdown
from skillkeeper.environments.requirements import ELSEWHERE, need_in
from skillkeeper.errors import SkillError
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.layout import SKILL_FILE, is_named, prefix_of
from skillkeeper.skills.shell import Command, commands_in, documented_commands
from skillkeeper.skills.snippets import code_blocks

MAX_FILE_BYTES = 1 << 20
MAX_NEEDS = 100

_SCRIPT = re.compile(r"\.(py|sh|bash|[cm]?[jt]s)$|(^|/)(scripts|bin)/[^./]+$")
_NOT_ITS_OWN = re.compile(r"(^|/)(node_modules|assets|templates?|examples?|fixtures|tests?)/")
_USES_BUN = re.compile(r"(?m)\A#!.*\bbun\b|(?:^|`|\$ |npx -y )[ \t]*bun (?:run |test\b|\S+\.[cm]?[jt]s)")
_PROGRAMS = ("python", "py", "javascript", "js", "typescript", "ts", "tsx", "jsx", "text", "powershell")
_LINE_OF_ITS_OWN = re.compile(r"(?m)^[ \t]*+(?:[!%]|(?:#|//) (?:\w+: )?)?((?:uv pip|pip3?|npm) install .*)")
_INSTALL_HINT = re.compile(r"\b(?:pip3?|npm) install [^\n\"'`)\\]{1,200}")


@dataclass(frozen=True)
class Dependencies:
    packages: tuple[Dependency, ...]
    """In order of precedence: the config, files made for installers, install lines, then imports."""
    lacking: tuple[MissingDependency, ...]
    python: str
    programs: tuple[str, ...]
    as_of: date | None
    reached: tuple[str, ...]
    """The files outside the skill that it names."""

    def of(self, registry: Registry) -> list[Dependency]:
        return [need for need in self.packages if need.registry == registry]


def needs_of(folder: SkillFolder, config: Config) -> Dependencies:
    tables: list[SkillEnvironment] = [
        *(
            table
            for name, table in config.environment.skills.items()
            if is_named(folder.name, folder.path, name)
        ),
        config.environment,
    ]
    texts = _texts(folder)
    reached = reached_files(folder.snapshot, folder.path, texts)
    # A sibling's script needs its packages here as well.
    texts |= _read(folder, [posixpath.relpath(path, folder.path) for path in reached if _SCRIPT.search(path)])
    found = [*_from_files(texts), *_from_text(folder, texts)]
    configured = _first_of_each_name(list(_from_config(tables)))
    taken = {(need.registry, need.name) for need in configured}
    asked = [
        each
        for each in found
        if isinstance(each, Dependency | MissingDependency) and (each.registry, each.name) not in taken
    ]
    packages = _distinct([*configured, *(each for each in asked if isinstance(each, Dependency))])
    packages += well_known_imports(
        {file: text for file, text in texts.items() if not _NOT_ITS_OWN.search(file)},
        {each.name for each in (*configured, *asked) if each.registry == "python"},
    )
    taken |= {(need.registry, need.name) for need in packages}
    lacking = {
        each.name: each
        for each in reversed(asked)
        if isinstance(each, MissingDependency) and (each.registry, each.name) not in taken
    }
    beyond = (need.lacking(f"is beyond the first {MAX_NEEDS} packages") for need in packages[MAX_NEEDS:])
    return Dependencies(
        packages=tuple(packages[:MAX_NEEDS]),
        lacking=(*reversed(lacking.values()), *beyond),
        python=_python_versions([each for each in found if isinstance(each, PythonVersions)]),
        programs=tuple(sorted({name for table in tables for name in table.programs})),
        as_of=next((table.as_of for table in tables if table.as_of), None),
        reached=tuple(reached),
    )


def _texts(folder: SkillFolder) -> dict[str, str]:
    try:
        # A skill at the root does not own the manifests beside it, but they are for it.
        beside = [path for path in folder.paths_below if "/" not in path and MANIFEST.search(path)]
        files = sorted({*folder.agent_files, *beside}, key=lambda file: (file != SKILL_FILE, file))
    except SkillError:
        return {}  # whoever loads it will say why
    return _read(
        folder, [file for file in files if is_markdown(file) or _SCRIPT.search(file) or MANIFEST.search(file)]
    )


def _read(folder: SkillFolder, files: Sequence[str]) -> dict[str, str]:
    texts = {}
    for file in files:
        with suppress(SkillError):
            content = folder.snapshot.read(posixpath.normpath(f"{folder.path}/{file}"), MAX_FILE_BYTES)
            texts[file] = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    return texts


def _from_config(tables: Sequence[SkillEnvironment]) -> Iterator[Dependency]:
    for table in tables:
        found = [need_in(text, "python", CONFIG_FILE, None) for text in table.python]
        found += [need_in(text, "node", CONFIG_FILE, None) for text in table.node]
        yield from (each for each in found if isinstance(each, Dependency))


def _from_files(texts: Mapping[str, str]) -> Iterator[ManifestEntry]:
    for file, text in texts.items():
        if MANIFEST.search(file) and not _NOT_ITS_OWN.search(file):
            yield from needs_in_manifest(file, text)
        elif not is_markdown(file):
            yield from needs_in_headers(file, text)


def _from_text(folder: SkillFolder, texts: Mapping[str, str]) -> Iterator[ManifestEntry]:
    commands: list[ManifestEntry] = []
    for file, text in texts.items():
        if not MENTIONS_AN_INSTALLER.search(text):
            continue
        if used := _USES_BUN.search(text):
            yield replace(_bun(), file=file, line=text.count("\n", 0, used.start()) + 1)
        if is_markdown(file):
            yield from (
                replace(each, is_from_text=True)
                for each in needs_in_headers(file, text)
                if isinstance(each, Dependency)
            )
        for command in _commands(file, text):
            for wish in wishes_in(command.words):
                found = need_in(wish.text, wish.registry, file, command.line, is_from_text=True)
                if wish.kind == "requirements file":
                    yield from _from_named_file(folder, wish.text)
                elif isinstance(found, Dependency) and wish.kind == "from another index":
                    yield found.lacking(ELSEWHERE)
                elif isinstance(found, Dependency) and (found.registry, found.name) == ("node", "bun"):
                    yield replace(_bun(), file=file, line=command.line)
                elif (
                    isinstance(found, Dependency)
                    and wish.kind == "command"
                    and found.registry == "node"
                    and "@" not in wish.text
                ):
                    commands.append(replace(found, is_command=True))
                else:
                    yield found
    yield from commands


def _commands(file: str, text: str) -> list[Command]:
    if is_markdown(file):
        return sorted([*documented_commands(text), *_amid_other_code(text)], key=lambda each: each.line)
    if file.endswith(("sh", ".bash")) or re.match(r"#!.*sh\b", text):
        return commands_in(text)
    # A script often names its package only when the import fails: "Run: pip install pypdf".
    hints = (
        (re.split(r"[.,:;](?:\s|$)", hint[0])[0], text.count("\n", 0, hint.start()) + 1)
        for hint in _INSTALL_HINT.finditer(text)
    )
    return [command for hint, line in hints for command in commands_in(hint, line)]


def _amid_other_code(page: str) -> Iterator[Command]:
    """A notebook's `!pip install`, a comment above the imports, or a block that is labelled wrongly."""
    for block in code_blocks(page):
        for found in _LINE_OF_ITS_OWN.finditer(block.text) if block.language in _PROGRAMS else ():
            yield from commands_in(found[1], block.line + block.text.count("\n", 0, found.start()))


def _from_named_file(folder: SkillFolder, named: str) -> Iterator[ManifestEntry]:
    """A bare `requirements.txt` that the skill does not have is its user's, and not the repository's."""
    tail = re.sub(r"^(\$\{?\w+\}?/|\{baseDir\}/|\.\.?/)+", "", named)
    is_outward = "../" in named or "PLUGIN_ROOT" in named
    for above in (folder.path, *(ancestors(folder.path) if is_outward else ())):
        if folder.snapshot.target(path := prefix_of(above) + tail):
            for file, text in _read(folder, [posixpath.relpath(path, folder.path)]).items():
                yield from needs_in_requirements(file, text)
            return


def _bun() -> Dependency:
    """The package `bun` would fetch a build for each kind of processor."""
    machine = "aarch64" if platform.machine() in ("arm64", "aarch64") else "x64"
    return Dependency("node", f"@oven/bun-{sys.platform}-{machine}", is_from_text=True)


def _first_of_each_name(needs: Sequence[Dependency]) -> list[Dependency]:
    firsts: dict[tuple[str, str], Dependency] = {}
    for need in needs:
        firsts.setdefault((need.registry, need.name), need)
    return list(firsts.values())


def _distinct(needs: Sequence[Dependency]) -> list[Dependency]:
    """uv can satisfy several requirements for one name. npm takes one, so the first holds."""
    firsts: dict[tuple[str, str], Dependency] = {}
    for need in needs:
        firsts.setdefault((need.registry, need.spec if need.registry == "python" else need.name), need)
    return list(firsts.values())


def _python_versions(asked: Sequence[str]) -> str:
    versions = SpecifierSet()
    for each in asked:
        with suppress(InvalidSpecifier):
            versions &= SpecifierSet(each)
    return str(versions)
