"""Which cases the rounds on the state branch were trained on.

The history of the eval files cannot always tell: a branch may have been squashed, or a `split` changed.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from skillkeeper.git.commits import files_under
from skillkeeper.git.repository import Repository

_STATE_REF = re.compile(r"refs/(heads|remotes/[^/]+)/skillkeeper/state|refs/skillkeeper/.+")


class Training(NamedTuple):
    skill: str
    path: str
    commit: str
    questions: frozenset[str] | None
    """None in a round from when each version was split by itself."""


def trainings_of(repository: Repository, name: str, path: str) -> list[Training]:
    """By name too, since a skill may have moved, and its copies get its edits."""
    keeper = repository.outermost
    refs = filter(_STATE_REF.fullmatch, keeper.objects.references)
    tips = sorted(set(filter(None, map(keeper.commit_of, refs))))
    found = {each for tip in tips for each in _trainings(keeper, tip)}
    return [each for each in found if name == each.skill or path == each.path]


@lru_cache(maxsize=8)
def _trainings(repository: Repository, tip: str) -> frozenset[Training]:
    def read() -> Iterator[Training]:
        for _, content in files_under(repository, tip, "ledger"):
            # Other kinds of record have no set-up, and a damaged one is the state's to report.
            with suppress(ValueError, KeyError, TypeError, AttributeError):
                setup = json.loads(content)["setup"]
                questions = None if setup.get("trained") is None else frozenset(setup["trained"])
                yield Training(str(setup["skill"]), str(setup["path"]), str(setup["commit"]), questions)

    return frozenset(read())
