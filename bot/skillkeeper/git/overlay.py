"""A snapshot with files laid over it, which are in no commit yet."""

import stat
from collections.abc import Collection, Iterator, Mapping

from skillkeeper.git.files import FileVersion, Snapshot


class Overlay(Snapshot):
    def __init__(
        self, below: Snapshot, files: Mapping[str, bytes], executables: Collection[str] = ()
    ) -> None:
        self._below, self._files, self._executables = below, files, executables
        self.filters, self.absent = below.filters, below.absent

    def version_of(self, path: str) -> FileVersion | None:
        return self._below.version_of(path)

    def _list(self) -> Iterator[tuple[str, int]]:
        modes = {path: stat.S_IFREG | (0o755 if path in self._executables else 0o644) for path in self._files}
        yield from (self._below.modes | modes).items()

    def _link(self, path: str) -> str:
        return self._below._link(path)

    def _size(self, path: str) -> int:
        return len(self._files[path]) if path in self._files else self._below._size(path)

    def _bytes(self, path: str) -> bytes:
        return self._files[path] if path in self._files else self._below._bytes(path)
