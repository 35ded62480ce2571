"""The files of a commit or of the working tree, as git checks them out."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import cache, cached_property
from pathlib import Path

import pygit2

from skillkeeper.errors import OutsideError
from skillkeeper.git.attributes import RULES_FILE, Attributes, is_rules_file
from skillkeeper.git.checkouts import Untracked, untracked_in
from skillkeeper.git.files import Snapshot
from skillkeeper.git.filters import UnfilteredError, encrypts, usable
from skillkeeper.git.mounted import RepositorySnapshot
from skillkeeper.git.repository import Repository

__all__ = ["CommitSnapshot", "Snapshot", "WorkingSnapshot"]


class CommitSnapshot(RepositorySnapshot):
    """Submodules are at the commits that it pins. `with_clones` adds untracked clones, at their HEAD.

    `only` narrows it to some paths. What records or pull requests may quote is read without `decrypt`.
    """

    def __init__(
        self,
        repository: Repository,
        commit: str,
        *,
        filters: bool = True,
        decrypt: bool = True,
        with_clones: bool = False,
        only: Sequence[str] = (),
    ) -> None:
        super().__init__(repository, filters)
        self._commit: str = commit
        self._decrypt, self._with_clones, self._only = decrypt, with_clones, only

    def without_decrypting(self) -> "CommitSnapshot":
        return CommitSnapshot(self._repository, self._commit, filters=self.filters, decrypt=False)

    @cached_property
    def _entries(self) -> dict[str, tuple[int, str]]:
        rules = {path[: at + 1] + RULES_FILE for path in self._only for at in (-1, *_slashes(path))}
        paths = (f":(literal){path}" for path in (*self._only, *rules))
        return _parsed(
            self._repository.listing("ls-tree", "-rz", self._commit, "--", *paths), object_column=2
        )

    @cached_property
    def _own_modes(self) -> dict[str, int]:
        return {path: mode for path, (mode, _) in self._entries.items() if path not in self._inner}

    @cached_property
    def _inner(self) -> dict[str, "CommitSnapshot"]:
        clones = untracked_in(self._repository).clones if self._with_clones else {}
        found = {
            path: inner
            for path, inner in clones.items()
            if not any(each.startswith(f"{path}/") for each in self._entries)
        } | self._submodules()
        options = {"filters": self.filters, "decrypt": self._decrypt, "with_clones": self._with_clones}
        return {
            path: CommitSnapshot(inner, commit, only=(), **options)
            for path, inner in found.items()
            if (commit := inner.commit_of(self._pins.get(path, "HEAD")))
        }

    @cached_property
    def _attributes(self) -> Attributes:
        files = [path for path, (mode, _) in self._entries.items() if stat.S_ISREG(mode)]
        rules = {path: self._blob(path).data for path in files if is_rules_file(path) and self._has(path)}
        return Attributes(self._repository, files, rules)

    def _has(self, path: str) -> bool:
        return self._entries[path][1] in self._repository.objects

    def _own_link(self, path: str) -> str:
        return os.fsdecode(self._blob(path).data)

    def _own_size(self, path: str) -> int:
        return self._blob_size(path)

    def _own_bytes(self, path: str) -> bytes:
        if not self._decrypt and encrypts(driver := self._attributes.of(path).driver):
            raise UnfilteredError(
                f"{path} is encrypted by `{driver}`, and a pull request would quote it in the clear.",
                "Move it out of the skill, or use `eval` and `audit`, which publish nothing.",
            )
        return self._checked_out(path)


class WorkingSnapshot(RepositorySnapshot):
    """Tracked files, and those that could be: what git ignores is not part of a skill.

    A file that git calls unchanged reads as it does at HEAD, whatever this machine did in checking it out.
    """

    def __init__(self, repository: Repository, *, filters: bool = True) -> None:
        super().__init__(repository, filters)
        self._root, self._commit = repository.root, repository.commit_of("HEAD")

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

    @cached_property
    def _index(self) -> list[str]:
        """Each line begins with a tag, which is `S` for what a sparse checkout leaves out."""
        return self._repository.listing("ls-files", "-zst")

    @cached_property
    def _entries(self) -> dict[str, tuple[int, str]]:
        return _parsed((line[2:] for line in self._index), object_column=1)

    @cached_property
    def _untracked(self) -> Untracked:
        return untracked_in(self._repository)

    @cached_property
    def _left_out(self) -> set[str]:
        paths = (line.partition("\t")[2] for line in self._index if line.startswith("S "))
        return {path for path in paths if not os.path.lexists(f"{self._root}/{path}")}

    @cached_property
    def _unseen(self) -> Set[str]:
        return super()._unseen | self._left_out

    @cached_property
    def _inner(self) -> dict[str, "WorkingSnapshot"]:
        found = self._untracked.clones | self._submodules()
        return {path: WorkingSnapshot(inner, filters=self.filters) for path, inner in found.items()}

    @cached_property
    def _own_modes(self) -> dict[str, int]:
        @cache
        def is_linked(folder: str) -> bool:
            """The index still lists the files of a folder that has been replaced by a link."""
            return bool(folder) and (
                is_linked(folder.rpartition("/")[0]) or (self._root / folder).is_symlink()
            )

        @cache
        def is_in_skill(folder: str) -> bool:
            return bool(folder) and (
                is_in_skill(folder.rpartition("/")[0]) or (self._root / folder / "SKILL.md").exists()
            )

        # A skill that is only partly checked out is still run whole.
        whole = (path for path in self._left_out if self.filters and is_in_skill(path.rpartition("/")[0]))
        modes = {path: self._entries[path][0] for path in whole}
        lacks_modes, lacks_links = map(self._repository.is_off, ("core.filemode", "core.symlinks"))
        for path in (*self._entries, *self._untracked.files):
            try:
                mode = os.lstat(f"{self._root}/{path}").st_mode
            except (FileNotFoundError, NotADirectoryError):
                continue
            if (lacks_modes or lacks_links) and stat.S_ISREG(mode):
                staged = self._entries.get(path, (stat.S_IFREG | 0o644,))[0]
                mode = staged if (lacks_links if stat.S_ISLNK(staged) else lacks_modes) else mode
            if (stat.S_ISREG(mode) or stat.S_ISLNK(mode)) and not is_linked(path.rpartition("/")[0]):
                modes[path] = mode
        return modes

    @cached_property
    def _attributes(self) -> Attributes:
        return Attributes(self._repository, self._own_modes)

    @cached_property
    def _modified(self) -> set[str]:
        try:
            return set(self._repository.listing("ls-files", "-zm"))
        except OutsideError as error:
            raise UnfilteredError(error.cause, "Install or repair the git filter that it names.") from error

    def _is_as_staged(self, path: str) -> bool:
        """Only for a file whose bytes on disk cannot tell: a filter may add what git does not commit."""
        if not self.filters or path not in self._entries:
            return False
        return path in self._left_out or (self._attributes.of(path).rewrites and path not in self._modified)

    def _own_link(self, path: str) -> str:
        if (file := self._root / path).is_symlink():
            return str(file.readlink())
        return os.fsdecode(self._blob(path).data)

    def _own_size(self, path: str) -> int:
        return self._blob_size(path) if path in self._left_out else os.lstat(f"{self._root}/{path}").st_size

    def _own_bytes(self, path: str) -> bytes:
        if self._is_as_staged(path):
            return self._checked_out(path)
        with open(f"{self._root}/{path}", "rb", buffering=0) as file:  # noqa: PTH123 (a third of Path's cost)
            content = usable(self._attributes, path, file.read())
        if (b"\r\n" in content or self.filters) and self._converts_line_ends(path, content):
            content = content.replace(b"\r\n", b"\n")
            return content.replace(b"\n", b"\r\n") if self._attributes.of(path).eol == "crlf" else content
        return content

    def _converts_line_ends(self, path: str, content: bytes) -> bool:
        """Whether git would. The file is then read as any machine would check it out once it is committed."""
        conversion = self._attributes.of(path)
        if (
            conversion.text == "unset"
            or b"\0" in content
            or (b"\r\n" not in content and conversion.eol != "crlf")
        ):
            return False
        staged = self._repository.objects.get(self._entries[path][1]) if path in self._entries else None
        blob = staged.data if isinstance(staged, pygit2.Blob) else b""
        if conversion.text == "set":
            return content != blob or conversion.eol == "crlf"
        if b"\r\n" in blob or content.count(b"\r") != content.count(b"\r\n"):
            return False
        autocrlf = self._repository.setting("core.autocrlf") and not self._repository.is_off("core.autocrlf")
        return bool(conversion.text or autocrlf)


def _slashes(path: str) -> Iterator[int]:
    return (at for at, each in enumerate(f"{path}/") if each == "/")


def _parsed(lines: Iterable[str], object_column: int) -> dict[str, tuple[int, str]]:
    entries = {}
    for line in lines:
        facts, path = line.split("\t", 1)
        columns = facts.split()
        entries[path] = int(columns[0], 8), columns[object_column]
    return entries
