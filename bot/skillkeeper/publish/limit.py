"""The limit on open pull requests. Nothing is spent on a proposal that could not become one."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from skillkeeper.progress import counted
from skillkeeper.publish.sightings import Sighting


class Obstacle(NamedTuple):
    ending: str
    reason: str
    until: str
    """What ends it, as a clause."""


class PullLimit:
    def __init__(self, most: int | None, sightings: Sequence[Sighting] = (), shards: int = 1) -> None:
        """`most` is None when nothing will be published."""
        self._most, self._shards = most, shards
        self._open = {each.branch for each in sightings if each.open}
        self._held = {each.branch for each in sightings if each.is_held}
        self.proposed: set[str] = set()

    def obstacle_to(self, branch: str, under_way: Sequence[str] = ()) -> Obstacle | None:
        """`under_way` are branches that may yet be proposed."""
        if branch in self._held:
            reason = "Someone has pushed to the branch that holds its proposal."
            return Obstacle("held", reason, "its pull request is merged or closed, or its branch is deleted")
        if self._most is None or branch in self._open | self.proposed:
            return None
        if len(self.proposed.union(under_way) - self._open) < math.ceil(
            (self._most - len(self._open)) / self._shards
        ):
            return None
        most = counted(self._most, "pull request")
        reason = f"Skillkeeper may have only {most} open at once, and has no room left."
        return Obstacle("pr_limit", reason, "there is room for another pull request")
