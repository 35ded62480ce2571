"""Where a skill's paths lead outside its own folder."""

import posixpath
import re
from collections.abc import Iterator, Mapping

from skillkeeper.git.snapshots import Snapshot
from skillkeeper.skills.layout import ROOT, parent_of, prefix_of

_PLUGIN_MARKS = (".claude-plugin/plugin.json", ".codex-plugin/plugin.json", ".cursor-plugin/plugin.json")
_OUTWARD = re.compile(r"(?:\.\./|PLUGIN_ROOT\}?\"?/|PROJECT_DIR\}?\"?/)(?!\.\./)([\w./-]{1,200})")


def ancestors(folder: str) -> Iterator[str]:
    """Nearest first, down to the root."""
    while folder != ROOT:
        yield (folder := parent_of(folder))


def plugin_root(snapshot: Snapshot, folder: str) -> str:
    """The nearest folder with a plugin's manifest or, as that is optional, the one above `skills`."""
    around = [folder, *ancestors(folder)]
    marked = (
        each for each in around if any(prefix_of(each) + mark in snapshot.modes for mark in _PLUGIN_MARKS)
    )
    above_skills = (parent_of(each) for each in around[1:] if posixpath.basename(each) == "skills")
    return next(marked, None) or next(above_skills, ROOT)


def reached_files(snapshot: Snapshot, folder: str, texts: Mapping[str, str]) -> list[str]:
    """The repository's files outside the skill that its texts name, from the root."""
    tails = {found.rstrip("./") for text in texts.values() for found in _OUTWARD.findall(text)}
    paths = {prefix_of(above) + tail for above in ancestors(folder) for tail in tails}
    return sorted(path for path in paths if not path.startswith(prefix_of(folder)) and snapshot.target(path))
