"""Entries of `per_file_ignores` that can have no effect."""

from collections.abc import Iterator, Sequence

from skillkeeper.config import CONFIG_FILE, Config
from skillkeeper.config.check import is_covered
from skillkeeper.git.snapshots import Snapshot
from skillkeeper.skills.discovery import SkillFolder


def unmatched_ignores(snapshot: Snapshot, found: Sequence[SkillFolder], config: Config) -> Iterator[str]:
    """Warnings and not errors, so that deleting a file does not stop the scheduled runs."""
    for glob in config.check.per_file_ignores:
        if any(is_covered(glob, path, "") for path in snapshot.modes):
            continue
        if any(is_covered(glob, "", each.name) for each in found):
            continue
        within = (
            f"{each.path}/{glob.removeprefix('./')}"
            for each in found
            if any(is_covered(glob, path.removeprefix(f"{each.path}/"), "") for path in each.paths_below)
        )
        hint = f" Did you mean `{meant}`?" if (meant := next(within, "")) else ""
        yield (
            f"warning: `{glob}` under `per_file_ignores` in {CONFIG_FILE} matches no file or skill. "
            f"Paths there start from the repository's root.{hint}"
        )
