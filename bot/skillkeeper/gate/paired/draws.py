"""What a comparison asks for, what it gets back, and the terms it works under."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

Arm = Literal["base", "candidate"]
ARMS: tuple[Arm, Arm] = ("base", "candidate")


@dataclass(frozen=True)
class Draw:
    """One fresh rollout. Repeats count from 1, which leaves 0 to the baseline pass."""

    case: str
    arm: Arm
    repeat: int


@dataclass(frozen=True)
class DrawResult:
    score: float | None
    """In [0, 1], or None when the rollout could not be scored."""
    suspect: bool = False
    """It was lost in a way that a skill can cause, such as a crash or a context that overflows."""
    retried: bool = False
    """It has a score, but only because a try that was lost in such a way was made again."""

    @property
    def stumbled(self) -> bool:
        return self.suspect or self.retried

    def __post_init__(self) -> None:
        if self.score is not None and not 0 <= self.score <= 1:
            raise ValueError(f"A score lies between 0 and 1, not at {self.score}.")


@dataclass(frozen=True)
class Terms:
    level: float = 0.05
    """This candidate's share of the run's chance of a false verdict."""
    critical: frozenset[str] = frozenset()
    deterministic: bool = False
    """The agent is known to replay itself, as at temperature 0."""
    concurrency: int = 8
    expects_gain: bool = False
    """Other cases suggest a large gain. Only for a baseline pass that had no part in choosing these."""
    varies: bool = False
    """The agent has been seen, on other cases, to get different scores for the same task."""
    room: Callable[[], float] = lambda: math.inf
    """How many more rollouts can be paid for."""
    seek_harm: bool = False
    """Look for losses and breaks even without a gain, and call them `worse`."""

    def __post_init__(self) -> None:
        if not 0 < self.level < 1:
            raise ValueError(f"A level lies strictly between 0 and 1, not at {self.level}.")
        if self.concurrency < 1:
            raise ValueError(f"Concurrency is at least 1, not {self.concurrency}.")


RunDraws = Callable[[Sequence[Draw]], Sequence[DrawResult]]
