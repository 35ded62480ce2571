"""Each skill's own budget within the run's, so that skills can run side by side."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from skillkeeper.config import BudgetConfig
from skillkeeper.models.budget import Budget, Cap, Usage


class Shares:
    def __init__(self, whole: Budget, most_rollouts: int | None) -> None:
        self.whole, self.most_rollouts = whole, most_rollouts or math.inf
        self._by_name: dict[str, Share] = {}
        self._lock = threading.Lock()

    def of(self, name: str) -> "Share":
        with self._lock:
            return self._by_name.setdefault(name, Share(self))

    def claims_but(self, own: "Share") -> list[Usage]:
        with self._lock:
            return [each.claimed for each in self._by_name.values() if each is not own and each.has_a_claim]


class Share(Budget):
    """It can spend what it has claimed, and what no other share has. The run's budget enforces the caps."""

    def __init__(self, shares: Shares) -> None:
        super().__init__(BudgetConfig())
        self._shares, self._whole, self.stop = shares, shares.whole, shares.whole.stop
        self._claim = self._spent_at_claim = self._aside = Usage()
        self._rollouts_aside = 0.0
        self.has_a_claim = False
        self.rollouts = 0

    def claim(self, usage: Usage) -> None:
        """Keeps this much from the other shares. Spending draws it down."""
        self._claim, self._spent_at_claim, self.has_a_claim = usage, self.total, usage != Usage()

    def set_aside(self, usage: Usage, rollouts: float) -> None:
        """Keeps this much from this share's own calls too, until it is released."""
        self._aside, self._rollouts_aside, self.has_a_claim = usage, rollouts, True

    def release(self) -> None:
        """What was set aside may now be spent, but only by this share."""
        self.claim(self.claimed)
        self._aside, self._rollouts_aside = Usage(), 0

    @property
    def claimed(self) -> Usage:
        left = self._claim.plus(self.since(self._spent_at_claim), times=-1)
        return Usage(**{name: max(value, getattr(self._aside, name)) for name, value in left})

    def times_covered(self, each: Usage, beyond: Usage) -> tuple[float, Cap | None]:
        """How often `each` could be spent, counting what is set aside, and the cap that decides it."""
        rooms = self._whole.room_beyond(beyond, *self._shares.claims_but(self))
        times = ((room / cost, cap) for cap, room in rooms if (cost := getattr(each, cap.measure)))
        return min(times, key=lambda pair: pair[0], default=(math.inf, None))

    def room_beyond(self, *more: Usage) -> list[tuple[Cap, float]]:
        return self._whole.room_beyond(self._aside, *self._shares.claims_but(self), *more)

    def could_cover(self, usage: Usage) -> bool:
        return self._whole.could_cover(usage)

    @property
    def rollouts_left(self) -> float:
        """Counting those that are set aside."""
        return self._shares.most_rollouts - self.rollouts

    @property
    def cap_on_rollouts(self) -> Cap:
        most = self._shares.most_rollouts
        return Cap("rollouts", most, f"the cap of {most} rollouts for a skill", "rollouts")

    def count_rollouts(self, count: int) -> None:
        with self._changed:
            if count > self.rollouts_left - self._rollouts_aside:
                raise self.cap_on_rollouts.refusal(f"{count} more {'rollout' if count == 1 else 'rollouts'}")
            self.rollouts += count

    @contextmanager
    def reserve(self, worst: Usage) -> Iterator[None]:
        """A call costs far less than its worst case, so that is held against the run's caps alone."""
        self.require(Usage(), "Another model call, with what is kept for measurements,")
        with self._whole.reserve(worst):
            yield

    def spend(self, role: str, usage: Usage) -> None:
        super().spend(role, usage)
        self._whole.spend(role, usage)

    def note_replay(self) -> None:
        super().note_replay()
        self._whole.note_replay()

    def write_off(self, worst: Usage) -> None:
        self._whole.write_off(worst)
