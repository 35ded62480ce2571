"""The files of a commit or of the working tree, behind one interface."""

import os
import posixpath
import shutil
import stat
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path

import pygit2

from skillkeeper.errors import SkillError
from skillkeeper.git.repository import Repository

_MOST_LINKS = 8
_SUBMODULE = 0o160000


class Snapshot(ABC):
    @cached_property
    def modes(self) -> dict[str, int]:
        """Every file, link and submodule, by its path from the root."""
        return dict(sorted(self._list()))

    def is_link(self, path: str) -> bool:
        return stat.S_ISLNK(self.modes[path])

    def target(self, path: str) -> str | None:
        """The file that `path` leads to. Links out of the snapshot lead nowhere: they could reach secrets."""
        if not stat.S_ISREG(self.modes.get(path, 0)):
            path = self.followed(path)
        return path if stat.S_ISREG(self.modes.get(path, 0)) else None

    def lacks(self, path: str) -> bool:
        """Whether there is surely no such file or folder. What lies outside, or in a submodule, may exist."""
        path = self.followed(path)
        if path in self.modes or path in self._folders or path.partition("/")[0] in ("", ".", ".."):
            return False
        return not any(path[:at] in self._unseen for at, each in enumerate(f"{path}/") if each == "/")

    def size(self, path: str) -> int:
        return self._size(self._file(path))

    def read(self, path: str, max_bytes: int) -> bytes:
        if self._size(target := self._file(path)) > max_bytes:
            raise SkillError(f"{path} is over the limit of {max_bytes:,} bytes.", "Make it smaller.")
        return self._bytes(target)

    def _file(self, path: str) -> str:
        if (target := self.target(path)) is None:
            raise SkillError(f"{path} is not a file in the repository.", "Commit it, or correct the link.")
        return target

    def followed(self, path: str) -> str:
        """Through links to files and to folders."""
        for _ in range(_MOST_LINKS):
            link = path
            while link and link not in self.modes and link not in self._folders:
                link = link.rpartition("/")[0]
            if link not in self.modes or not self.is_link(link):
                break
            leads_to = posixpath.join(posixpath.dirname(link), self._link(link))
            path = posixpath.normpath(leads_to + path[len(link) :])
        return path

    @cached_property
    def _folders(self) -> set[str]:
        folders: set[str] = set()
        for path in self.modes:
            while (path := path.rpartition("/")[0]) and path not in folders:
                folders.add(path)
        return folders

    @cached_property
    def _unseen(self) -> set[str]:
        return {path for path, mode in self.modes.items() if mode == _SUBMODULE}

    @abstractmethod
    def _list(self) -> Iterator[tuple[str, int]]: ...

    @abstractmethod
    def _link(self, path: str) -> str: ...

    @abstractmethod
    def _size(self, path: str) -> int: ...

    @abstractmethod
    def _bytes(self, path: str) -> bytes: ...


class CommitSnapshot(Snapshot):
    def __init__(self, repository: Repository, commit: str) -> None:
        self._repository = repository
        self._commit = commit
        self._blobs: dict[str, str] = {}

    def _list(self) -> Iterator[tuple[str, int]]:
        for path, (mode, blob) in _entries(
            self._repository.git("ls-tree", "-rz", self._commit), blob_column=2
        ):
            self._blobs[path] = blob
            yield path, mode

    def _link(self, path: str) -> str:
        return os.fsdecode(self._bytes(path))

    def _size(self, path: str) -> int:
        return self._blob(path).size if self._blobs[path] in self._repository.objects else 0

    def _bytes(self, path: str) -> bytes:
        return self._blob(path).data

    def _blob(self, path: str) -> pygit2.Blob:
        blob = self._repository.objects.get(self._blobs[path])
        if not isinstance(blob, pygit2.Blob):
            raise SkillError(
                f"The content of {path} is missing from this clone.", "Use a clone with no filter."
            )
        return blob


class WorkingSnapshot(Snapshot):
    """Tracked files, and those that could be: what git ignores is not part of a skill."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._root = repository.root

    def read_as_saved(self, path: str) -> bytes:
        """With the line endings that it has on disk."""
        return (self._root / self._file(path)).read_bytes()

    def replace(self, path: str, content: bytes) -> None:
        """In one step, keeping the mode. A link stays a link; a file outside is never written."""
        target = self._root / self._file(path)
        descriptor, name = tempfile.mkstemp(dir=target.parent)
        try:
            with os.fdopen(descriptor, "wb") as new:
                new.write(content)
            shutil.copymode(target, name)
            Path(name).replace(target)
        finally:
            Path(name).unlink(missing_ok=True)

    def _list(self) -> Iterator[tuple[str, int]]:
        @cache
        def is_linked(folder: str) -> bool:
            """The index still lists the files of a folder that has been replaced by a link."""
            return bool(folder) and (
                is_linked(folder.rpartition("/")[0]) or (self._root / folder).is_symlink()
            )

        for path in _lines(self._repository.git("ls-files", "-zco", "--exclude-standard")):
            try:
                mode = os.lstat(f"{self._root}/{path}").st_mode
            except (FileNotFoundError, NotADirectoryError):
                continue
            if is_linked(path.rpartition("/")[0]):
                continue
            if stat.S_ISREG(mode) or stat.S_ISLNK(mode):
                yield path, mode
            elif (self._root / path / ".git").exists():
                for inner, inner_mode in WorkingSnapshot(Repository(self._root / path))._list():
                    yield posixpath.join(path, inner), inner_mode

    @cached_property
    def _unseen(self) -> set[str]:
        """Submodules that are not checked out, and what a sparse checkout leaves out."""
        tagged = _lines(self._repository.git("ls-files", "-zt"))
        submodules = {path for path, (mode, _) in self._staged.items() if mode == _SUBMODULE}
        return (submodules - self._folders) | {line[2:] for line in tagged if line.startswith("S ")}

    def _link(self, path: str) -> str:
        return str((self._root / path).readlink())

    def _size(self, path: str) -> int:
        return os.lstat(f"{self._root}/{path}").st_size

    def _bytes(self, path: str) -> bytes:
        with open(f"{self._root}/{path}", "rb", buffering=0) as file:  # noqa: PTH123 (a third of Path's cost)
            content = file.read()
        return content.replace(b"\r\n", b"\n") if self._was_converted(path, content) else content

    def _was_converted(self, path: str, content: bytes) -> bool:
        """Whether git checked it out with CRLF. It is then read as it would be committed."""
        if b"\r" not in content or b"\0" in content or path not in self._staged:
            return False
        blob = self._repository.objects.get(self._staged[path][1])
        return isinstance(blob, pygit2.Blob) and b"\n" in blob.data and b"\r" not in blob.data

    @cached_property
    def _staged(self) -> dict[str, tuple[int, str]]:
        """The mode and the blob of each path in the index."""
        return dict(_entries(self._repository.git("ls-files", "-zs"), blob_column=1))


def _entries(listing: bytes, blob_column: int) -> Iterator[tuple[str, tuple[int, str]]]:
    for line in _lines(listing):
        facts, path = line.split("\t", 1)
        columns = facts.split()
        yield path, (int(columns[0], 8), columns[blob_column])


def _lines(listing: bytes) -> list[str]:
    return os.fsdecode(listing).split("\0")[:-1]
