"""The files in a workspace as the agent saw them, found without the file system following any link."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from typing import BinaryIO

from skillkeeper.errors import ReplyError
from skillkeeper.processes.sandbox.folders import FolderEntry, open_file, walk
from skillkeeper.processes.sandbox.room import MAX_ENTRIES, MAX_WORKSPACE_BYTES

MAX_GRADED_BYTES = 16 << 20
MAX_LINKS_IN_A_ROW = 40
MAX_NAMES_CHARACTERS = 32 << 20


@dataclass(frozen=True)
class File:
    name: str
    """From the workspace, with slashes."""
    entry: FolderEntry
    aliases: Mapping[Path, str] = field(repr=False)

    @property
    def size(self) -> int:
        return self.entry.stat.st_size

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        with os.fdopen(open_file(self.entry), "rb") as opened:
            yield opened

    def read(self) -> bytes:
        """All of it. In text, our scratch folders have the names by which the agent knows them."""
        require_gradable([self], MAX_GRADED_BYTES)
        with self.open() as opened:
            content = opened.read(MAX_GRADED_BYTES)
        for path, alias in () if b"\0" in content else self.aliases.items():
            content = content.replace(os.fsencode(path), alias.encode())
        return content

    def contains(self, wanted: bytes) -> bool:
        if self.size <= MAX_GRADED_BYTES:
            return wanted in self.read()
        with self.open() as opened:
            window = b""
            while opened.tell() < self.size and (more := opened.read(1 << 20)):
                if wanted in (window := window[-len(wanted) :] + more):
                    return True
        return False


def require_gradable(files: list[File], most_bytes: int = MAX_WORKSPACE_BYTES) -> None:
    """Part of a file proves nothing about the whole."""
    if sum(file.size for file in files) > most_bytes:
        largest = max(files, key=lambda file: file.size).name[-200:]
        raise _too_much(f"{largest!r}{' and the rest' * (len(files) > 1)}: over {most_bytes >> 20} MiB")


class Listing:
    """One look at the workspace. A link counts as the file that it leads to, if that is the rollout's own."""

    def __init__(self, folders: Mapping[str, Path]) -> None:
        """`folders` has the workspace first, each under its absolute name in the sandbox."""
        walked = {inside: list(walk(folder)) for inside, folder in folders.items()}
        self.entries = [entry for entries in walked.values() for entry in entries]
        self._top = self.entries[0]
        self._root = FolderEntry(
            "", self._top.stat, children={name[1:]: each[0] for name, each in walked.items()}
        )
        # Resolved first: on macOS the other name is the end of that one.
        self.aliases = {path: name for name, each in folders.items() for path in (each.resolve(), each)}

    def files(self, glob: str) -> list[File]:
        """A name with brackets or stars in it also matches itself."""
        found = dict(self._matches([part for part in glob.split("/") if part not in ("", ".")]))
        if literal := self._follow(self._top, glob):
            found[Path(glob).as_posix()] = literal
        return [File(name, entry, self.aliases) for name, entry in sorted(found.items()) if entry.is_file]

    def as_seen(self, target: str) -> str:
        """An agent outside our sandbox makes its links to the real folders."""
        real = (path for path in self.aliases if f"{target}/".startswith(f"{path}/"))
        return next((self.aliases[path] + target.removeprefix(str(path)) for path in real), target)

    def _matches(self, parts: list[str]) -> Iterator[tuple[str, FolderEntry]]:
        # Names are chains of pairs until they match, since in deep folders whole ones would be quadratic.
        waiting: list[tuple[FolderEntry, int, tuple[object, ...]]] = [(self._top, 0, ())]
        visits = characters = 0
        while waiting:
            entry, done, chain = waiting.pop()
            if (visits := visits + 1) > 20 * MAX_ENTRIES or characters > MAX_NAMES_CHARACTERS:
                raise _too_much(f"all that matches {'/'.join(parts)}")
            if done == len(parts):
                if entry.is_file:
                    characters += len(name := _joined(chain))
                    yield name, entry
            elif parts[done] == "**" and done + 1 < len(parts):
                waiting.append((entry, done + 1, chain))
                waiting += ((e, done, (chain, e.name)) for e in entry.children.values() if e.is_folder)
            else:
                for name in entry.children:
                    if fnmatchcase(name, parts[done]) and (child := self._follow(entry, name)):
                        waiting.append((child, done + 1, (chain, name)))

    def _follow(self, entry: FolderEntry, path: str) -> FolderEntry | None:
        ahead, links = path.split("/")[::-1], 0
        while ahead:
            name = ahead.pop()
            if not entry.is_folder or (name not in ("", ".", "..") and name not in entry.children):
                return None
            step = (entry.parent or self._root) if name == ".." else entry.children.get(name, entry)
            if not step.target:
                entry = step
            elif (links := links + 1) > MAX_LINKS_IN_A_ROW:
                return None
            else:
                ahead += self.as_seen(step.target).split("/")[::-1]
                entry = self._root if step.target.startswith("/") else entry
        return entry


def _joined(chain: tuple[object, ...]) -> str:
    names = []
    while chain:
        chain, name = chain  # type: ignore[assignment]
        names.append(str(name))
    return "/".join(reversed(names))


def _too_much(what: str) -> ReplyError:
    return ReplyError(f"A grader cannot read {what}.", "Check it with a `command` assertion.", "grader")
