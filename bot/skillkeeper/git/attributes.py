"""The attributes by which git changes a file between its blob and the working tree."""

import os
import shutil
import tempfile
import weakref
from collections.abc import Collection, Mapping
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from skillkeeper.git.repository import Repository

RULES_FILE = ".gitattributes"
_NAMES = ("filter", "ident", "working-tree-encoding", "eol", "text", "crlf")


class Conversion(NamedTuple):
    driver: str = ""
    ident: bool = False
    encoding: str = ""
    eol: str = ""
    text: str = ""
    """`set`, `unset`, `auto`, or empty where `core.autocrlf` decides."""

    @property
    def rewrites(self) -> bool:
        """Whether more than line ends can differ."""
        return bool(self.driver or self.ident or self.encoding)

    @property
    def changes_checkout(self) -> bool:
        return self.rewrites or (self.eol == "crlf" and self.text != "unset")


class Attributes:
    """Of `paths`. `rules` are a commit's .gitattributes files; without them, the working tree's apply."""

    def __init__(
        self, repository: Repository, paths: Collection[str], rules: Mapping[str, bytes] | None = None
    ) -> None:
        self.repository, self._paths, self._rules = repository, paths, rules

    def of(self, path: str) -> Conversion:
        return self._all.get(path, Conversion())

    def env_for(self, path: str) -> Mapping[str, str]:
        """The real working tree where its rules are the same, since a filter may be a script in it."""
        is_same = self._rules is None or (
            not self.repository.objects.is_bare and self._in_working_tree.of(path) == self.of(path)
        )
        return {} if is_same else self._env

    @cached_property
    def _in_working_tree(self) -> "Attributes":
        return Attributes(self.repository, list(self._all))

    @cached_property
    def _all(self) -> dict[str, Conversion]:
        if self._rules == {} and not _has_rules_of_its_own(self.repository):
            return {}
        asked = os.fsencode("".join(f"{path}\0" for path in self._paths))
        answer = self.repository.git("check-attr", "-z", "--stdin", "--all", env=self._env, given=asked)
        words, found = iter(os.fsdecode(answer).split("\0")), dict[str, dict[str, str]]()
        for path, name, value in zip(words, words, words, strict=False):
            if name in _NAMES:
                found.setdefault(path, {})[name] = value
        return {path: _conversion(values) for path, values in found.items()}

    @cached_property
    def _env(self) -> dict[str, str]:
        """Git before 2.40 reads rules only from a working tree, so a commit's get one of their own."""
        if self._rules is None:
            return {}
        folder = Path(tempfile.mkdtemp(prefix="skillkeeper-attributes-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        (root := folder / "files").mkdir()
        for path, content in self._rules.items():
            if {"", "..", ".git"}.isdisjoint(path.lower().split("/")):
                (root / path).parent.mkdir(parents=True, exist_ok=True)
                (root / path).write_bytes(content)
        home = self.repository.objects.path
        return {"GIT_DIR": home, "GIT_WORK_TREE": str(root), "GIT_INDEX_FILE": f"{folder}/index"}


def is_rules_file(path: str) -> bool:
    return path == RULES_FILE or path.endswith(f"/{RULES_FILE}")


def _conversion(values: Mapping[str, str]) -> Conversion:
    def named(name: str) -> str:
        return "" if values.get(name) in ("set", "unset") else values.get(name, "")

    text = values.get("text") or values.get("crlf", "").replace("input", "set") or "set" * bool(named("eol"))
    return Conversion(
        named("filter"), values.get("ident") == "set", named("working-tree-encoding"), named("eol"), text
    )


def _has_rules_of_its_own(repository: Repository) -> bool:
    """Whether the clone or the user has rules, which no commit shows."""
    home = Path(repository.objects.path)
    user = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git/attributes")
    files = (home / "info/attributes", home / "commondir", user.expanduser(), Path("/etc/gitattributes"))
    return any(map(os.path.exists, files)) or "core.attributesFile" in repository.objects.config
