"""One version of a skill, held in memory."""

import json
import posixpath
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from skillkeeper.records import digest
from skillkeeper.skills.document import FRONT_MATTER, Document, parse_document
from skillkeeper.skills.layout import SKILL_FILE
from skillkeeper.tokens import estimate_tokens


@dataclass(frozen=True)
class Skill:
    name: str
    path: str
    files: Mapping[str, bytes]
    """What an agent may see, by path from the skill's folder. Eval files are never here."""
    executables: frozenset[str] = frozenset()
    links: frozenset[str] = frozenset()
    others: frozenset[str] = frozenset()
    """What else is in its folder: evals, nested skills, submodules, and at the root the whole repository."""

    @cached_property
    def document(self) -> Document:
        return parse_document(self.files[SKILL_FILE])

    @cached_property
    def digest(self) -> str:
        # `digest` would turn the bytes into hex too, but many times more slowly.
        return digest({path: each.hex() for path, each in self.files.items()}, sorted(self.executables))

    @cached_property
    def texts(self) -> dict[str, str]:
        """The files that are text, SKILL.md first."""
        paths = sorted(self.files, key=lambda path: (path != SKILL_FILE, path))
        return {
            path: self.files[path].decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
            for path in paths
            if b"\0" not in self.files[path]
        }

    @property
    def content(self) -> dict[str, bytes]:
        """Everything but the front matter."""
        return {**self.files, SKILL_FILE: FRONT_MATTER.sub("", self.document.text).encode()}

    @property
    def tokens(self) -> int:
        return sum(map(estimate_tokens, self.texts.values()))

    @property
    def is_no_skill(self) -> bool:
        return self.files == no_skill(self.name).files

    def is_copied_by(self, other: "Skill") -> bool:
        """A copy made of links keeps itself in step."""
        return other.digest == self.digest and other.links <= self.links

    def path_from_root(self, file: str) -> str:
        return posixpath.normpath(posixpath.join(self.path, file))

    def copy_to(self, folder: Path) -> None:
        write_files(folder, self.files)
        for path in self.executables:
            (folder / path).chmod(0o755)


def no_skill(name: str) -> Skill:
    """What a skill is compared with to learn whether it is needed: its name, and nothing to follow."""
    text = f"---\nname: {json.dumps(name)}\ndescription: Has no instructions.\n---\n"
    return Skill(name, name, {SKILL_FILE: text.encode()})


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)


def stays_inside(path: str) -> bool:
    """Whether `path` is a plain relative path, which also keeps clear of git's own folder."""
    parts = path.split("/")
    return (
        path.isprintable()
        and "\\" not in path
        and not any(p.lower() in ("", ".", "..", ".git") for p in parts)
    )
