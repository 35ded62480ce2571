"""How long the rest of a counted task will take, judged by how fast its items have been finishing."""

from collections import deque
from collections.abc import Sequence

INSTANT_S = 1.0
"""Items that end this soon after the start were cached or had nothing to do, and say nothing of the rest."""
FEWEST_TIMED = 3
REMEMBERED = 50
STRAGGLER = 3
"""An item that has taken this many times the usual is unlike those that set the pace."""


class Pace:
    def __init__(self, started: float) -> None:
        self._started = started
        self._ends = deque([started], maxlen=REMEMBERED + 1)

    def note(self, ended: float) -> None:
        if ended - self._started > INSTANT_S:
            self._ends.append(ended)

    def seconds_left(self, remaining: int, under_way: Sequence[float], now: float) -> float | None:
        """None until there is a pace to go by, and again once the estimate has run out.

        `under_way` has the start of each item that is being worked on.
        """
        timed, last = len(self._ends) - 1, self._ends[-1]
        # Of items that started together the quick ones end first, so it takes a whole set to tell.
        if timed < max(FEWEST_TIMED, min(len(under_way), REMEMBERED)):
            return None
        between = (last - self._ends[0]) / timed
        left, longest = last + remaining * between - now, now - min(under_way, default=now)
        # Nothing says that a straggler will end sooner than it has already lasted.
        is_held_up = longest > max(left, STRAGGLER * len(under_way) * between)
        return left if left > 0 and not is_held_up else None
