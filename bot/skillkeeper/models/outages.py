"""Noticing that a model is down."""

from skillkeeper.errors import OutsideError, ReplyError, SkillkeeperError

FAILURES_IN_A_ROW = 6


class Outages:
    def __init__(self) -> None:
        self._failures = 0
        self.down: SkillkeeperError | None = None

    def _failed(self, cause: str, remedy: str) -> SkillkeeperError:
        """One lost call costs one rollout. A model that keeps failing ends the run."""
        self._failures += 1
        if self._failures < FAILURES_IN_A_ROW:
            return ReplyError(cause, remedy)
        self.down = OutsideError(cause, remedy)
        return self.down
