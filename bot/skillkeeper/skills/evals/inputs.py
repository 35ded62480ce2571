"""The files that cases put in the workspace."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import PurePosixPath

from skillkeeper.git.filters import UnfilteredError
from skillkeeper.git.snapshots import Snapshot
from skillkeeper.skills.discovery import MAX_SKILL_BYTES
from skillkeeper.skills.evals.fields import workspace_path
from skillkeeper.skills.evals.limits import MAX_INPUT_BYTES, MAX_INPUT_FILES
from skillkeeper.skills.evals.sources import CASE_FILES, EvalSource
from skillkeeper.skills.skill import stays_inside

_GRADER_FILES = (*CASE_FILES, "rubric.md", "graders")


def paths_under(paths: Sequence[str], path: str) -> Sequence[str]:
    """The file at `path`, or those in the folder there. `paths` are sorted."""
    if path in paths[(at := bisect_left(paths, path)) : at + 1]:
        return [path]
    # "0" is the character after "/".
    return paths[bisect_left(paths, f"{path}/") : bisect_left(paths, f"{path}0")]


class EvalInputs:
    """One skill's. A file that many cases use is read once."""

    def __init__(self, snapshot: Snapshot, sources: Sequence[EvalSource]) -> None:
        self._snapshot, self._sources = snapshot, sources
        self._contents: dict[str, bytes] = {}
        self._size = 0

    def under(self, path: str) -> list[str]:
        found = paths_under(self._paths, path)
        return [each for each in found if stays_inside(each) and self._snapshot.target(each)]

    def is_grader(self, path: str) -> bool:
        """Through a link, too."""
        return self._snapshot.target(path) in self._graders

    def read(self, path: str) -> bytes:
        if path not in self._contents:
            if self.is_grader(path):
                raise ValueError(f"lists {path}, which would show the agent its graders")
            self._contents[path] = self._content(path)
            self._size += len(self._contents[path])
        if self._size > MAX_INPUT_BYTES:
            raise ValueError(f"takes the skill's input files over the limit of {MAX_INPUT_BYTES:,} bytes")
        return self._contents[path]

    def copy_of(self, folder: str, into: str = "") -> dict[str, bytes]:
        """All but the graders."""
        paths = within_limit([path for path in self.under(folder) if not self.is_grader(path)])
        return {into + path.removeprefix(f"{folder}/"): self.read(path) for path in paths}

    def _content(self, path: str) -> bytes:
        try:
            return self._snapshot.read(path, MAX_SKILL_BYTES)
        except UnfilteredError:
            if self._snapshot.filters:
                raise
            return b""  # `check` only counts the cases, which it can do without Git LFS

    @cached_property
    def _paths(self) -> list[str]:
        return list(self._snapshot.modes)

    @cached_property
    def _graders(self) -> set[str | None]:
        paths = [source.path for source in self._sources if source.kind == "list"]
        for folder in (source.path for source in self._sources if source.kind == "case folder"):
            paths += [path for name in _GRADER_FILES for path in self.under(f"{folder}/{name}")]
        return {self._snapshot.target(path) for path in paths}


def within_limit(paths: Sequence[str]) -> Sequence[str]:
    if len(paths) > MAX_INPUT_FILES:
        raise ValueError(f"has more than {MAX_INPUT_FILES:,} input files")
    return paths


def as_workspace(files: Mapping[str, bytes]) -> Mapping[str, bytes]:
    """Checks that they can all be written."""
    for path in within_limit(list(files)):
        workspace_path(path)
    if both := sorted(_folders_of(files) & files.keys()):
        raise ValueError(f"has both a file and a folder named {both[0]}")
    return files


def _folders_of(paths: Iterable[str]) -> set[str]:
    return {str(folder) for path in paths if "/" in path for folder in PurePosixPath(path).parents}
