"""A copy of a workspace for the judge to read, so that `command` assertions can run before it is paid."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from skillkeeper.processes.sandbox.folders import scratch_folder, walk
from skillkeeper.rollouts.files import MAX_GRADED_BYTES
from skillkeeper.rollouts.workspace import Workspace

MAX_ENTRIES = 500


@contextmanager
def copy_of(sandbox: Workspace) -> Iterator[Workspace | None]:
    """None if the files are many or large, or if a copy might read differently."""
    with scratch_folder("skillkeeper-") as scratch:
        copy = scratch / "workspace"
        try:
            if is_copied := _is_small_and_plain(sandbox):
                shutil.copytree(sandbox.workspace, copy, symlinks=True)
        except (OSError, RecursionError):
            is_copied = False
        at_start = {copy / path.relative_to(sandbox.workspace): it for path, it in sandbox.at_start.items()}
        yield (
            replace(sandbox, workspace=copy, at_start=at_start, copied_from=sandbox.workspace)
            if is_copied
            else None
        )


def _is_small_and_plain(sandbox: Workspace) -> bool:
    """A link can lead to the temporary folder, which is not copied."""
    entries = list(walk(sandbox.workspace))
    is_plain = all((each.is_file or each.is_folder) and not each.missing_modes for each in entries)
    size = sum(each.stat.st_size for each in entries)
    return is_plain and len(entries) <= MAX_ENTRIES and size <= MAX_GRADED_BYTES
