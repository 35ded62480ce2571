"""What a seed stands for: one or two troubled runs. A run with no trouble always follows."""

import random
from collections.abc import Mapping
from dataclasses import dataclass, field

from .actors import ROLES
from .habits import HABITS
from .mishaps import BAD_REPLIES, OUTAGES, STALLS, UNUSABLE
from .provider import Burst
from .suite import PARCELS

SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGKILL")
DAMAGES = ("emptied", "cut short", "overwritten", "one digit changed", "deleted")
CAPS = ("usd", "monthly_usd", "tokens", "calls")
ENDLESS = 10_000


@dataclass(frozen=True)
class Stop:
    signal: str
    request: int
    delay_s: float
    """After that request arrives. With none, it is still unanswered."""
    twice: bool


@dataclass(frozen=True)
class Trouble:
    """For one run."""

    bursts: tuple[Burst, ...] = ()
    habits: Mapping[str, str] = field(default_factory=dict)
    stop: Stop | None = None
    caps: Mapping[str, float] = field(default_factory=dict)
    """As shares of what the clean run was billed."""
    damage: str | None = None
    """Done to the cache afterwards."""


@dataclass(frozen=True)
class Plan:
    seed: int
    edit: str
    troubles: tuple[Trouble, ...]


def edit_of(seed: int) -> str:
    return ("helpful", "breaking", "helpful", "overfitted", "helpful")[seed % 5]


def drawn(seed: int, requests: Mapping[str, int]) -> Plan:
    """`requests` counts the clean run's by role, so that most faults fall inside a run."""
    chance = random.Random(seed)
    # Each kind leads in turn, so that any four seeds in a row meet them all.
    first = _trouble(chance, requests, ("provider", "agent", "signal", "cap")[seed % 4])
    second = _trouble(chance, {role: count // 3 + 1 for role, count in requests.items()}, "")
    if "monthly_usd" in first.caps:
        second = Trouble(**vars(second) | {"caps": first.caps})
    has_second = "monthly_usd" in first.caps or (chance.random() < 0.3 and second != Trouble())
    return Plan(seed, edit_of(seed), (first, second) if has_second else (first,))


def _trouble(chance: random.Random, requests: Mapping[str, int], leading: str) -> Trouble:
    def has(kind: str, share: float) -> bool:
        return chance.random() < share or kind == leading

    bursts = tuple(_burst(chance, requests) for _ in range(chance.randint(1, 3)))
    # Only a judged case shows what clutter hides from the judge, so one is always among them.
    judged = [each.id for each in PARCELS.values() if each.is_judged]
    habits = {case: chance.choice([*HABITS]) for case in (chance.choice(judged), chance.choice([*PARCELS]))}
    stop = Stop(
        chance.choice(SIGNALS),
        # The last request is followed by the writing of records.
        requests["any"] - 1 if chance.random() < 0.15 else chance.randrange(requests["any"]),
        chance.choice((0, round(chance.uniform(0, 0.2), 3))),
        twice=chance.random() < 0.25,
    )
    return Trouble(
        bursts if has("provider", 0.45) else (),
        habits if has("agent", 0.15) else {},
        stop if has("signal", 0.3) else None,
        {chance.choice(CAPS): round(chance.uniform(0.2, 1.3), 2)} if has("cap", 0.1) else {},
        chance.choice(DAMAGES) if has("cache", 0.3) else None,
    )


def _burst(chance: random.Random, requests: Mapping[str, int]) -> Burst:
    [family] = chance.choices((OUTAGES, STALLS, BAD_REPLIES, UNUSABLE), (6, 1, 9, 3))
    roles = ("judge", "writer", "reviewer") if family is UNUSABLE else ("any", "any", "student", *ROLES)
    role = chance.choice(roles)
    length = chance.choice((1, 2) if family is STALLS else (1, 1, 2, 3, 6, 12, 30, ENDLESS))
    return Burst(chance.choice([*family]), role, chance.randrange(requests.get(role) or 1), length)
