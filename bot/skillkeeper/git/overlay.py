"""A snapshot with files laid over it, which are in no commit yet."""

import stat
from collections.abc import Iterator, Mapping

from skillkeeper.git.snapshots import Snapshot


class Overlay(Snapshot):
    def __init__(self, below: Snapshot, files: Mapping[str, bytes]) -> None:
        self._below, self._files = below, files

    def _list(self) -> Iterator[tuple[str, int]]:
        yield from (self._below.modes | dict.fromkeys(self._files, stat.S_IFREG | 0o644)).items()

    def _link(self, path: str) -> str:
        return self._below._link(path)

    def _size(self, path: str) -> int:
        return len(self._files[path]) if path in self._files else self._below._size(path)

    def _bytes(self, path: str) -> bytes:
        return self._files[path] if path in self._files else self._below._bytes(path)
