"""When some files changed along the first-parent line, and what they were called before."""

import os
import time
from collections.abc import Iterator
from typing import NamedTuple

from skillkeeper.git.repository import Repository
from skillkeeper.git.walk import first_parents, reading_history


class CommitPaths(NamedTuple):
    commit: str
    paths: dict[str, str]
    """Each path that it touched, with the path that the file had before."""


class Changes(NamedTuple):
    base: str | None
    """The last commit before them. None if they go back to the first."""
    newest_first: list[CommitPaths]


def changes_since(repository: Repository, tip: str, since: int, pattern: str) -> Changes:
    """To paths that match `pattern`, from the time `since`."""
    # A clock that is behind dates today's commits before `since`, so it is no guide.
    earlier = (each.id for each in first_parents(repository, tip) if each.time < since <= time.time())
    with reading_history(repository):
        base = next(earlier, None)
    if base == tip:
        return Changes(base, [])
    options = ("-z", "--first-parent", "-m", "--name-status", "-M", "--format=%H", "--no-show-signature")
    span = f"{base}..{tip}" if base else tip
    output = repository.git(
        "log", *options, span, "--", pattern, settings={"log.showRoot": "true", "log.follow": "false"}
    )
    return Changes(base, list(_parsed(iter(os.fsdecode(output).split("\0")[:-1]))))


def _parsed(words: Iterator[str]) -> Iterator[CommitPaths]:
    for word in map(str.strip, words):
        if len(word) >= 40:
            yield (change := CommitPaths(word, {}))
        elif word:
            before = next(words)
            change.paths[next(words) if word[0] in "RC" else before] = before
