"""Rollouts that have been paid for, and which cached replies a job may no longer use."""

import re
import uuid
from contextlib import suppress

from skillkeeper.cache import Cache
from skillkeeper.rollouts.trajectory import Rollout

_LEAVES_THE_SKILL = re.compile(r"/repository|CLAUDE_(?:PLUGIN_ROOT|PROJECT_DIR)|(?:/skill|SKILL_DIR)\S*/\.\.")


class RolloutStore:
    def __init__(self, replies_are_cached: bool) -> None:
        self._replies_are_cached = replies_are_cached
        self._cache = Cache("rollouts")
        self._for_this_run: dict[str, Rollout] = {}

    def get(self, key: str) -> Rollout | None:
        if key in self._for_this_run:
            return self._for_this_run[key]
        with suppress(ValueError):
            rollout = Rollout.model_validate_json(self._cache.get(key) or b"")
            if rollout.outcome != "lost" and "made_at" in rollout.model_fields_set:
                return rollout
        return None

    def put(self, key: str, rollout: Rollout) -> None:
        """One that read the repository is played again by each run, on the files as they are then.

        That costs nothing while it sees the same. An agent CLI's would have to be paid for again.
        """
        if rollout.outcome == "lost":
            return
        actions = (step.action for step in rollout.trajectory.tool_steps)
        if self._replies_are_cached and any(map(_LEAVES_THE_SKILL.search, actions)):
            self._for_this_run[key] = rollout
            self._cache.put(key, b"")  # or one that this replaces would come back
            return
        self._cache.put(key, rollout.model_dump_json().encode(), made=rollout.made_at)

    def take(self, key: str) -> str:
        """Goes into the label of the job's calls. It is empty until the job has had to start afresh."""
        return (self._cache.get(f"{key}-take") or b"").decode(errors="replace")

    def new_take(self, key: str) -> str:
        """From now on, in later runs too, the job is replayed none of the replies that it has had."""
        self._cache.put(f"{key}-take", (take := uuid.uuid4().hex).encode())
        return take
