"""Reading and removing folders that an agent has been in: any depth, any modes, and no link followed."""

import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

_READING = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


@dataclass(eq=False, slots=True)
class FolderEntry:
    name: str
    """For the top folder, its whole path."""
    stat: os.stat_result
    parent: "FolderEntry | None" = field(default=None, repr=False)
    children: dict[str, "FolderEntry"] = field(default_factory=dict, repr=False)
    target: str = ""
    """Where it leads, if it is a link."""

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.stat.st_mode)

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.stat.st_mode)

    @property
    def missing_modes(self) -> int:
        """What its owner would have to be given in order to read it."""
        return (0o500 if self.is_folder else 0o400) & ~self.stat.st_mode

    @property
    def lineage(self) -> list["FolderEntry"]:
        """From the top folder down to this."""
        line = [self]
        while line[-1].parent:
            line.append(line[-1].parent)
        return line[::-1]


def walk(top: Path) -> Iterator[FolderEntry]:
    """`top` and all below it, filling in `children`. It holds one descriptor, and uses no long path."""
    folder = FolderEntry(str(top), top.lstat())
    yield folder
    held, waiting = _open(folder, None), list[list[FolderEntry]]()
    try:
        while True:
            yield from _listed(folder, held)
            waiting.append([each for each in folder.children.values() if each.is_folder])
            while True:
                if waiting[-1]:
                    with suppress(FileNotFoundError, NotADirectoryError):  # a running agent moved it
                        inner = _open(child := waiting[-1].pop(), held)
                        os.close(held)
                        folder, held = child, inner
                        break
                elif folder.parent:
                    outer = os.open("..", _READING, dir_fd=held)
                    if not os.path.samestat(os.fstat(outer), folder.parent.stat):
                        os.close(outer)
                        return
                    _close(folder, held)
                    folder, held = folder.parent, outer
                    waiting.pop()
                else:
                    return
    finally:
        _close(folder, held)


def open_file(file: FolderEntry) -> int:
    """A descriptor for reading. Modes are left as they were, since a grader may look at them."""
    above, *rest = file.lineage
    held = _open(above, None)
    for entry in rest:
        try:
            inner = _open(entry, held)
        finally:
            _close(above, held)
        above, held = entry, inner
    _restore_mode(file, held)
    return held


def _listed(folder: FolderEntry, held: int) -> Iterator[FolderEntry]:
    for name in os.listdir(held):
        with suppress(FileNotFoundError):
            entry = FolderEntry(name, os.lstat(name, dir_fd=held), folder)
            if stat.S_ISLNK(entry.stat.st_mode):
                entry.target = os.readlink(name, dir_fd=held)
            folder.children[name] = entry
            yield entry


def _open(entry: FolderEntry, within: int | None) -> int:
    if entry.missing_modes:
        mode = stat.S_IMODE(entry.stat.st_mode) | entry.missing_modes
        with suppress(NotImplementedError, ValueError):  # how Python refuses, if it has become a link
            os.chmod(entry.name, mode, dir_fd=within, follow_symlinks=False)
    return os.open(entry.name, _READING | (os.O_DIRECTORY if entry.is_folder else 0), dir_fd=within)


def _restore_mode(entry: FolderEntry, held: int) -> None:
    if entry.missing_modes:
        os.fchmod(held, stat.S_IMODE(entry.stat.st_mode))


def _close(entry: FolderEntry, held: int) -> None:
    _restore_mode(entry, held)
    os.close(held)


def reclaim(folder: Path) -> None:
    """Makes it a real, usable folder again, after an agent has locked, removed or replaced it."""
    if folder.is_symlink() or not folder.is_dir():
        folder.unlink(missing_ok=True)
        folder.mkdir()
    if (mode := folder.stat().st_mode) & 0o700 != 0o700:
        folder.chmod(stat.S_IMODE(mode) | 0o700)


@contextmanager
def scratch_folder(prefix: str) -> Iterator[Path]:
    """As `TemporaryDirectory`, which overflows the stack on deep folders and follows links to unlock them."""
    folder = Path(tempfile.mkdtemp(prefix=prefix))
    try:
        yield folder
    finally:
        try:
            shutil.rmtree(folder)
        except (OSError, RecursionError):
            script = '[ -L "$0" ] || chmod -R u+rwx "$0"; rm -rf "$0"'
            env = {"PATH": os.defpath}
            subprocess.run(["/bin/sh", "-c", script, folder], env=env, capture_output=True, process_group=0)
