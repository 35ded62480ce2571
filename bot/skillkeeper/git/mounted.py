"""What a commit and a working tree have in common: blobs, filters, and other repositories inside them."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Set
from functools import cached_property

import pygit2

from skillkeeper.errors import SkillError
from skillkeeper.git.attributes import Attributes
from skillkeeper.git.checkouts import checked_out, is_stray
from skillkeeper.git.files import FileVersion, Snapshot
from skillkeeper.git.filters import MAX_POINTER_BYTES, pointer_in, smudged, usable
from skillkeeper.git.repository import Repository
from skillkeeper.git.trees import SUBMODULE

_MOST_KEPT_BYTES = 1 << 18


class RepositorySnapshot(Snapshot):
    """One repository's files, with those of the repositories that are checked out inside it."""

    def __init__(self, repository: Repository, filters: bool) -> None:
        self._repository, self.filters = repository, filters
        self._converted: dict[str, bytes] = {}
        self._sizes: dict[str, int] = {}

    def version_of(self, path: str) -> FileVersion | None:
        inner, rest = self._home(path)
        if inner is self:
            return FileVersion(self._repository, self._commit)
        version = inner.version_of(rest)
        return version and version._replace(mount=path.removesuffix(rest) + version.mount)

    @cached_property
    def absent(self) -> frozenset[str]:
        own = (
            path for path in self._pins if path not in self._inner and not is_stray(self._repository, path)
        )
        deeper = (f"{mount}/{path}" for mount, inner in self._inner.items() for path in inner.absent)
        return frozenset((*own, *deeper))

    @cached_property
    def _unseen(self) -> Set[str]:
        deeper = {f"{mount}/{path}" for mount, inner in self._inner.items() for path in inner._unseen}
        return deeper | (self._pins.keys() - self._inner.keys())

    def _list(self) -> Iterator[tuple[str, int]]:
        yield from self._own_modes.items()
        for mount, inner in self._inner.items():
            yield from ((f"{mount}/{path}", mode) for path, mode in inner.modes.items())

    def _home(self, path: str) -> tuple["RepositorySnapshot", str]:
        mount = path if self._inner else ""
        while mount and (mount := mount.rpartition("/")[0]) not in self._inner:
            pass
        return (self._inner[mount], path[len(mount) + 1 :]) if mount else (self, path)

    def _link(self, path: str) -> str:
        inner, rest = self._home(path)
        return self._own_link(path) if inner is self else inner._link(rest)

    def _size(self, path: str) -> int:
        inner, rest = self._home(path)
        return self._own_size(path) if inner is self else inner._size(rest)

    def _bytes(self, path: str) -> bytes:
        inner, rest = self._home(path)
        return self._own_bytes(path) if inner is self else inner._bytes(rest)

    def _blob(self, path: str) -> pygit2.Blob:
        blob = self._repository.objects.get(self._entries[path][1])
        if not isinstance(blob, pygit2.Blob):
            raise SkillError(
                f"The content of {path} is missing from this clone.", "Use a clone with no filter."
            )
        return blob

    def _blob_size(self, path: str) -> int:
        """Kept, since measuring a blob inflates it, and each is measured more than once."""
        if not self._sizes.get(path):  # a file that is not fetched yet measures 0
            self._sizes[path] = self._measured(path)
        return self._sizes[path]

    def _measured(self, path: str) -> int:
        """A large file is not fetched only to be measured."""
        if self._entries[path][1] not in self._repository.objects:
            return 0
        blob = self._blob(path)
        is_small = blob.size <= MAX_POINTER_BYTES
        pointer = pointer_in(blob.data) if is_small and self.filters else None
        return pointer.size if pointer and self._attributes.of(path).driver else blob.size

    def _checked_out(self, path: str) -> bytes:
        blob = self._blob(path)
        if not self.filters:
            return usable(self._attributes, path, blob.data)
        if pointer_in(content := blob.data) or self._attributes.of(path).changes_checkout:
            content = self._converted.get(path) or smudged(self._attributes, path, blob)
            if len(content) <= _MOST_KEPT_BYTES:
                self._converted[path] = content
        return content

    @cached_property
    def _pins(self) -> dict[str, str]:
        return {path: commit for path, (mode, commit) in self._entries.items() if mode == SUBMODULE}

    def _submodules(self) -> dict[str, Repository]:
        found = ((path, checked_out(self._repository, path)) for path in self._pins)
        return {path: inner for path, inner in found if inner and not is_stray(self._repository, path)}

    _commit: str | None

    @property
    @abstractmethod
    def _entries(self) -> Mapping[str, tuple[int, str]]:
        """The mode and the object of each path that git tracks."""

    @property
    @abstractmethod
    def _own_modes(self) -> Mapping[str, int]: ...

    @property
    @abstractmethod
    def _inner(self) -> Mapping[str, "RepositorySnapshot"]: ...

    @property
    @abstractmethod
    def _attributes(self) -> Attributes: ...

    @abstractmethod
    def _own_link(self, path: str) -> str: ...

    @abstractmethod
    def _own_size(self, path: str) -> int: ...

    @abstractmethod
    def _own_bytes(self, path: str) -> bytes: ...
