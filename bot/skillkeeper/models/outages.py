"""Noticing that a model is down."""

import threading

from skillkeeper.errors import OutsideError, ReplyError, SkillkeeperError

FAILURES_IN_A_ROW = 6


class Outages:
    def __init__(self) -> None:
        self._failures = 0
        self._counting = threading.Lock()
        self.down: SkillkeeperError | None = None

    def require_up(self) -> None:
        if self.down:
            raise self.down

    def answered(self) -> None:
        with self._counting:
            self._failures = 0

    def failed(self, cause: str, remedy: str) -> SkillkeeperError:
        """One lost call costs one rollout. A model that keeps failing ends the run."""
        with self._counting:
            self._failures += 1
            if self._failures < FAILURES_IN_A_ROW:
                return ReplyError(cause, remedy)
        return self.give_up(OutsideError(cause, remedy))

    def give_up(self, error: SkillkeeperError) -> SkillkeeperError:
        self.down = self.down or error
        return self.down
