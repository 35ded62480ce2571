"""What a run did to its workspace, as exhibits."""

import base64
import json
import os
import posixpath
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from difflib import unified_diff
from itertools import accumulate, islice

from skillkeeper.errors import ReplyError
from skillkeeper.processes.child import run_child
from skillkeeper.redaction import without_keys
from skillkeeper.rollouts.files import File
from skillkeeper.rollouts.judging import documents
from skillkeeper.rollouts.judging.documents import DocumentPart, is_document, plain
from skillkeeper.rollouts.judging.exhibit import NO_IMAGES, Exhibit
from skillkeeper.rollouts.workspace import Workspace
from skillkeeper.skills.skill import stays_inside
from skillkeeper.templates import quoted

MAX_DEPTH = 32
MAX_STRAYS = 5
MAX_FILE_BYTES = 16 << 20
MAX_BYTES = 32 << 20
MAX_UNASKED_BYTES = 1 << 20
MAX_READING_S = 120
MAX_DIFFED_LINES = 2000

_DEPENDENCIES = {
    *(".git", ".venv", "node_modules", "site-packages", "bower_components", "__pycache__"),
    *(".cache", ".npm", ".tox", ".nox", ".gradle", ".pytest_cache", ".mypy_cache", ".ruff_cache"),
}


class Files:
    def __init__(self, workspace: Workspace, inputs: Mapping[str, bytes], takes_images: Callable[[], bool]):
        self._workspace, self._inputs, self._takes_images = workspace, inputs, takes_images
        self._room, self._reading_s = MAX_BYTES, 0.0
        self.now = {file.name: file for file in workspace.files()}
        self.at_start = {file.relative_to(workspace.workspace).as_posix() for file in workspace.at_start}
        self.unread: set[str] = set()
        """Inputs that would be slow to read, and are until then exhibits with nothing in them."""
        self._environments = {posixpath.dirname(path) for path in self.now if path.endswith("/pyvenv.cfg")}

    def exhibits(self, rank: Callable[[str], int], named: Collection[str]) -> Iterator[Exhibit]:
        """Those of lowest `rank` are read first. A dependency is read only if it is `named`, or an input."""
        paths, folders = [], defaultdict(list)
        for path in sorted({*self.now, *self.at_start}):
            if not (folder := self._dependencies_around(path)) or path in named or path in self._inputs:
                paths.append(path)
            elif path in self.now:
                folders[folder].append(path)
        # A file that a statement asks for by its bare name, and that is nowhere else.
        missing = {name for name in named if not rank(name)} - set(map(posixpath.basename, paths))
        strays = (path for names in folders.values() for path in names if posixpath.basename(path) in missing)
        paths += islice((path for path in strays if not rank(path)), MAX_STRAYS)
        for path in sorted(paths, key=lambda path: (rank(path), path.count("/"))):
            if rank(path) and self._is_a_slow_input(path):
                self.unread.add(path)
                yield Exhibit(path, "", file=path, is_aside=True)
            else:
                yield from self.of(path)
        for folder, names in folders.items():
            if posixpath.basename(folder) != ".git" or not rank(folder):
                heading, gap = f"The files in {quoted(folder)}", "each has to be opened by its name"
                yield Exhibit(folder, heading, "\n".join(names), gap=gap, file=folder, is_aside=True)
        for path in sorted(path.rstrip("/") for path in named):
            if stays_inside(path) and self._is_an_empty_folder(path):
                yield Exhibit(path, f"The folder {quoted(path)} is there, and holds", file=path)

    def _is_a_slow_input(self, path: str) -> bool:
        if not ((file := self.now.get(path)) and self._workspace.is_untouched(file)):
            return False
        with file.open() as opened:
            return file.size > MAX_UNASKED_BYTES or is_document(opened.read(16))

    def _dependencies_around(self, path: str) -> str:
        for folder in accumulate(path.split("/", MAX_DEPTH)[:-1], posixpath.join):
            if posixpath.basename(folder) in _DEPENDENCIES or folder in self._environments:
                return folder
        return ""

    def _is_an_empty_folder(self, path: str) -> bool:
        with suppress(OSError, RuntimeError):
            folder = self._workspace.workspace.resolve() / path
            return folder.is_dir() and folder.resolve() == folder and not any(folder.iterdir())
        return False

    def of(self, path: str) -> Iterator[Exhibit]:
        file, name, before = self.now.get(path), quoted(path), self._inputs.get(path)
        if file is None:
            yield Exhibit(path, f"It deleted the input {name}", file=path)
            if before is not None:
                heading = f"What {name} held"
                yield Exhibit(f"{path} (before)", heading, **_earlier(before), file=path, is_aside=True)
            return
        is_untouched = self._workspace.is_untouched(file)
        verb = (
            "The unchanged input" if is_untouched else "It changed" if path in self.at_start else "It wrote"
        )
        parts = self._parts(file)
        for part in parts:
            inner = part.pop("name", "")
            title = f"{path}: {inner}" if inner else path
            is_aside = is_untouched or part.get("is_appearance", False)
            heading = f"Inside it, {quoted(title)}" if inner else f"{verb} {name}"
            exhibit = Exhibit(title, heading, **part, file=path, is_aside=is_aside)
            if exhibit.image and not self._takes_images():
                exhibit = replace(exhibit, image="", gap=NO_IMAGES)
            yield replace(exhibit, text=without_keys(exhibit.text))
        if path in self.at_start and not is_untouched:
            yield _change(path, before, parts[0].get("text", ""))

    def _parts(self, file: File) -> list[DocumentPart]:
        if file.size > min(self._room, MAX_FILE_BYTES):
            return [{"gap": f"its {file.size:,} bytes are past what can be read"}]
        self._room -= file.size
        try:
            content = file.read()
        except ReplyError:
            return [{"gap": "it cannot be opened"}]
        return self._converted(content) if is_document(content) else [plain(content)]

    def _converted(self, content: bytes) -> list[DocumentPart]:
        if (left_s := MAX_READING_S - self._reading_s) <= 0:
            return [{"gap": "there was no time left to read it"}]
        start = time.monotonic()
        done = run_child(
            [sys.executable, "-P", documents.__file__],
            env={name: os.environ[name] for name in ("HOME", "PYTHONPATH") if name in os.environ},
            stdin=base64.b64encode(content).decode(),
            timeout_s=left_s,
            max_bytes=MAX_BYTES,
        )
        self._reading_s += time.monotonic() - start
        with suppress(ValueError):
            if done.status == 0 and len(done.output) <= self._room:
                self._room -= len(done.output)
                return list(json.loads(done.output))
        return [{"gap": "it is damaged, or too large to read"}]


def _earlier(content: bytes) -> DocumentPart:
    part = plain(content)
    return {**part, "text": without_keys(part.get("text", ""))}


def _change(path: str, before: bytes | None, now: str) -> Exhibit:
    name, heading = f"{path} (before)", f"What {quoted(path)} held before"
    if before is None:
        return Exhibit(name, heading, gap="a set-up command made it", file=path, is_aside=True)
    part = _earlier(before)
    old, new = part.get("text", "").splitlines(), without_keys(now).splitlines()
    if "gap" in part or max(len(old), len(new)) > MAX_DIFFED_LINES:
        return Exhibit(name, heading, **part, file=path)
    diff = "\n".join([*unified_diff(old, new, n=0, lineterm="")][2:])
    return Exhibit(name, f"The change to {quoted(path)}", diff, file=path)
