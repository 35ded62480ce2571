"""Rollouts that have been paid for, and which cached replies a job may no longer use."""

import uuid
from contextlib import suppress

from skillkeeper.cache import Cache
from skillkeeper.rollouts.trajectory import Rollout


class RolloutStore:
    def __init__(self) -> None:
        self._cache = Cache("rollouts")

    def get(self, key: str) -> Rollout | None:
        with suppress(ValueError):
            rollout = Rollout.model_validate_json(self._cache.get(key) or b"")
            if rollout.outcome != "lost" and "made_at" in rollout.model_fields_set:
                return rollout
        return None

    def put(self, key: str, rollout: Rollout) -> None:
        if rollout.outcome != "lost":
            self._cache.put(key, rollout.model_dump_json().encode(), made=rollout.made_at)

    def take(self, key: str) -> str:
        """Goes into the label of the job's calls. It is empty until the job has had to start afresh."""
        return (self._cache.get(f"{key}-take") or b"").decode(errors="replace")

    def new_take(self, key: str) -> str:
        """From now on, in later runs too, the job is replayed none of the replies that it has had."""
        self._cache.put(f"{key}-take", (take := uuid.uuid4().hex).encode())
        return take
