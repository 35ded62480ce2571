"""File contents as history sees them. What cannot be read costs one file, never the run."""

import re
from collections import OrderedDict
from typing import Literal

from skillkeeper.git.diffs import Blob, blob_size, read_blob
from skillkeeper.git.filters import pointer_in
from skillkeeper.git.repository import Repository
from skillkeeper.git.trees import SUBMODULE, TreeEntry
from skillkeeper.history.records import Unread

MAX_FILE_BYTES = 2_000_000
_KEPT_BYTES = 24_000_000  # most blobs are wanted twice: as the new version, and later as the old

_NAME = re.compile(r"""^name:[ \t]*["']?([^"'#\r\n]*)""", re.MULTILINE)

Content = Blob | Literal[b""]


class Blobs:
    def __init__(self, repository: Repository) -> None:
        self.missing: set[str] = set()
        self._repository = repository
        self._kept: OrderedDict[str, Blob] = OrderedDict()
        self._kept_bytes = 0

    def text(self, entry: TreeEntry | None) -> str:
        content = self.read(entry)
        return "" if isinstance(content, str) else bytes(content).decode(errors="replace")

    def read(self, entry: TreeEntry | None) -> Content | Unread:
        if entry is None or entry.mode == SUBMODULE:
            return b""
        if entry.id in self._kept:
            return self._kept[entry.id]
        size = blob_size(self._repository, entry.id)
        if size is None:
            self.missing.add(entry.id)
            return "missing"
        if size > MAX_FILE_BYTES:
            return "too large"
        blob = read_blob(self._repository, entry.id)
        is_binary = b"\0" in memoryview(blob)[:8000].tobytes()  # git's own test
        # A pointer's changes say nothing of the file's, and a history is read without running filters.
        return "binary" if is_binary or pointer_in(memoryview(blob)) else self._keep(entry.id, blob)

    def _keep(self, name: str, blob: Blob) -> Blob:
        self._kept[name] = blob
        self._kept_bytes += blob.size
        while self._kept_bytes > _KEPT_BYTES:
            self._kept_bytes -= self._kept.popitem(last=False)[1].size
        return blob


def declared_name(skill_md: str) -> str:
    """By pattern, not by YAML: old versions are often invalid, and there are thousands."""
    found = _NAME.search(skill_md)
    return found[1].strip() if found else ""
