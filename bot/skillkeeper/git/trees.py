"""Comparing and listing trees."""

import re
from collections.abc import Container
from typing import NamedTuple

from pygit2 import Oid

from skillkeeper.git.repository import Repository

FOLDER, LINK, SUBMODULE = 0o040000, 0o120000, 0o160000

_RAW_ENTRY = re.compile(rb"[^\0]+\0.{20}", re.DOTALL)  # "<octal mode> <name>\0<object id>"
_RAW_FOLDER, _RAW_SUBMODULE = (b"40000", b"040000"), b"160000"


class TreeEntry(NamedTuple):
    id: str
    mode: int


class TreeChange(NamedTuple):
    path: str
    old: TreeEntry | None
    new: TreeEntry | None


class Focus(NamedTuple):
    """Narrows a comparison to these folders and, elsewhere, to submodules and files of this name."""

    folders: Container[str]
    file_name: bytes


class Trees:
    """libgit2's own tree diff visits every file. This one opens only the subtrees whose ids differ."""

    def __init__(self, repository: Repository) -> None:
        self._read = repository.objects.odb.read
        self._latest: dict[bytes, tuple[bytes, frozenset[bytes]]] = {}
        self._listed: dict[str, tuple[str | None, dict[str, TreeEntry]]] = {}

    def changes(
        self, old: str | None, new: str | None, prefix: str = "", focus: Focus | None = None
    ) -> list[TreeChange]:
        """The files that differ between two trees, both standing at `prefix` ("" or "a/b/")."""
        before: dict[bytes, bytes] = {}
        after: dict[bytes, bytes] = {}
        self._compare(
            bytes.fromhex(old or ""), bytes.fromhex(new or ""), _encode(prefix), focus, before, after
        )
        return [
            TreeChange(_decode(path), _entry(before.get(path)), _entry(after.get(path)))
            for path in before | after
        ]

    def files(self, tree: str | None, prefix: str) -> dict[str, TreeEntry]:
        """Every file under a prefix, by its full path. Listing it again costs only what changed."""
        found = self.find(tree, prefix)
        subtree = found.id if found and found.mode == FOLDER else None
        earlier, files = self._listed.get(prefix, (None, {}))
        for path, _, new in self.changes(earlier, subtree, prefix):
            if new:
                files[path] = new
            else:
                del files[path]
        self._listed[prefix] = subtree, files
        return dict(files)

    def find(self, tree: str | None, path: str) -> TreeEntry | None:
        found, prefix = TreeEntry(tree, FOLDER) if tree else None, b""
        for name in filter(None, _encode(path).split(b"/")):
            if found is None or found.mode != FOLDER:
                return None
            entries, wanted = self._entries(bytes.fromhex(found.id), prefix), b" %s\0" % name
            found = _entry(next((raw for raw in entries if raw.startswith(wanted, raw.index(32))), None))
            prefix += name + b"/"
        return found

    def _compare(
        self, old: bytes, new: bytes, prefix: bytes, focus: Focus | None, *files: dict[bytes, bytes]
    ) -> None:
        """Fills in the raw entries before and after. The inner loop of `log`, so it stays in bytes."""
        before, after = self._entries(old, prefix), self._entries(new, prefix)
        if focus and _decode(prefix[:-1]) in focus.folders:
            focus = None
        folders: dict[bytes, list[bytes]] = {}
        for raw in before ^ after:
            mode, _, name = raw[:-21].partition(b" ")
            if mode in _RAW_FOLDER:
                folders.setdefault(name, [b"", b""])[raw in after] = raw[-20:]
            elif focus is None or name == focus.file_name or mode == _RAW_SUBMODULE:
                files[raw in after][prefix + name] = raw
        for name, (old, new) in folders.items():
            self._compare(old, new, b"%s%s/" % (prefix, name), focus, *files)

    def _entries(self, tree: bytes, prefix: bytes) -> frozenset[bytes]:
        """A walk meets each tree twice, as new and then as old, so the latest at each path is kept."""
        if not tree:
            return frozenset()
        latest = self._latest.get(prefix)
        if latest is None or latest[0] != tree:
            latest = self._latest[prefix] = tree, frozenset(_RAW_ENTRY.findall(self._read(Oid(tree))[1]))
        return latest[1]


def _entry(raw: bytes | None) -> TreeEntry | None:
    return TreeEntry(raw[-20:].hex(), int(raw[: raw.index(32)], 8)) if raw else None


def _encode(path: str) -> bytes:
    return path.encode(errors="surrogateescape")


def _decode(path: bytes) -> str:
    return path.decode(errors="surrogateescape")
