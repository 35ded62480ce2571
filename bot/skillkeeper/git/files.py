"""A set of files to read skills from, wherever they are kept."""

import posixpath
import stat
from abc import ABC, abstractmethod
from collections.abc import Iterator, Set
from functools import cached_property
from typing import NamedTuple

from skillkeeper.errors import SkillError
from skillkeeper.git.repository import Repository
from skillkeeper.git.trees import SUBMODULE

_MOST_LINKS = 8


class FileVersion(NamedTuple):
    """Where a file's history is: a commit, in the repository that is checked out at `mount`."""

    repository: Repository
    commit: str | None
    mount: str = ""
    """Empty, or ending in `/`."""


class Snapshot(ABC):
    filters = True
    """Whether git's filters are run. If not, nothing is executed, and a pointer cannot be read."""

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

    def version_of(self, path: str) -> FileVersion | None:
        return None

    @cached_property
    def absent(self) -> frozenset[str]:
        """The submodules that are not checked out."""
        return frozenset()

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
    def _unseen(self) -> Set[str]:
        return {path for path, mode in self.modes.items() if mode == SUBMODULE}

    @abstractmethod
    def _list(self) -> Iterator[tuple[str, int]]: ...

    @abstractmethod
    def _link(self, path: str) -> str: ...

    @abstractmethod
    def _size(self, path: str) -> int: ...

    @abstractmethod
    def _bytes(self, path: str) -> bytes: ...
