"""Spend per role, under caps that parallel calls cannot overrun."""

import math
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property, reduce

from skillkeeper.config import CONFIG_FILE, BudgetConfig, GivenBudget
from skillkeeper.errors import BudgetError, ReplyError
from skillkeeper.parallel import Stop
from skillkeeper.progress import counted
from skillkeeper.records import Record

UNPRICED_TOKENS = 3_000_000
# One skill's first turn takes up to 280 with drafting and a judge, and then the teacher's steps.
CLI_CALLS = 400


class Usage(Record):
    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    usd: float = 0.0
    unpriced_tokens: int = 0
    cli_calls: int = 0
    """Those of the calls that launched an agent CLI, which a subscription may pay for."""
    replays: int = 0
    """Replies and rollouts that came from the cache, which an earlier round or run paid for."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def plus(self, other: "Usage", times: float = 1) -> "Usage":
        return Usage(**{name: value + type(value)(times * getattr(other, name)) for name, value in self})

    def scaled(self, factor: float) -> "Usage":
        """Counts are rounded up."""
        counts = {name: math.ceil(value * factor) for name, value in self if name != "usd"}
        return Usage(usd=self.usd * factor, **counts)

    def __str__(self) -> str:
        cost = f"${self.usd:.2f}" if self.usd >= 0.1 or not self.usd else f"${self.usd:.4f}"
        if self.unpriced_tokens:
            cost = f"{cost} plus unpriced models" if self.usd else "price unknown"
        if self.cli_calls:
            launches = counted(self.cli_calls, "agent CLI call")
            cost = f"{launches}, {cost}" if self.usd or self.unpriced_tokens else launches
        return f"{self.tokens:,} tokens, {cost}" + (
            f", and {self.replays} cached results" if self.replays else ""
        )


def total_of(usages: Iterable[Usage]) -> Usage:
    return reduce(Usage.plus, usages, Usage())


def usage_of(input_tokens: int, output_tokens: int, usd: float | None) -> Usage:
    unpriced = input_tokens + output_tokens if usd is None else 0
    return Usage(
        calls=1,
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        usd=usd or 0,
        unpriced_tokens=unpriced,
    )


class SpendStore:
    """Where spend is kept beyond this process. This one keeps nothing."""

    def open(self) -> None:
        """Raises if what is about to be spent could not be recorded."""

    def usd_of_other_runs(self) -> float:
        """In this month, with those that are under way."""
        return 0.0

    def note(self, settled: Usage, under_way: Usage) -> None:
        """The run's spend so far, and the worst case of its calls in flight."""


@dataclass(frozen=True)
class Cap:
    measure: str
    limit: float
    described: str
    key: str

    def amount(self, value: float) -> str:
        if self.measure == "usd":
            return f"${value:.{2 if value >= 0.1 or not value else 4}f}"
        return counted(math.ceil(value), self.key.removesuffix("s"))

    def shortfall(self, needed: Usage, left: float) -> str:
        """Empty if none of what it caps is needed."""
        if not (wanted := getattr(needed, self.measure)):
            return ""
        return f"It needs about {self.amount(wanted)}, with {self.amount(max(left, 0))} left."

    def refusal(self, purpose: str, shortfall: str = "") -> BudgetError:
        where = f" under [budget] in {CONFIG_FILE}" * (self.key in BudgetConfig.model_fields)
        return BudgetError(
            f"{purpose} could exceed {self.described}. {shortfall}".rstrip(),
            f"Raise `{self.key}`{where}; what was paid for is cached.",
        )


def without_shortfall(text: str) -> str:
    """Refusals with one cause differ in these figures, from skill to skill and from run to run."""
    return re.sub(r" It needs about [^;]+?, with [^;]+? left\.", "", text)


class Budget:
    def __init__(self, config: BudgetConfig, account: SpendStore | None = None, shards: int = 1) -> None:
        """Each of `shards` runs gets an equal part of every cap."""
        self._shards = shards
        self._config = config
        self._account = account or SpendStore()
        self._changed = threading.Condition()
        self._reserved: list[Usage] = []
        self._written_off = Usage()
        self.by_role: dict[str, Usage] = {}
        self.total = Usage()
        self.stop = Stop()

    @cached_property
    def _own_caps(self) -> tuple[Cap, ...]:
        """Read at the first call, by when other runs' records have been fetched."""
        config = self._config
        tokens, measure = (config.tokens, "tokens") if config.tokens else (UNPRICED_TOKENS, "unpriced_tokens")
        calls, which = (config.calls, "calls") if config.calls else (CLI_CALLS, "cli_calls")
        caps = (
            Cap(
                "usd",
                config.usd,
                f"the cap of ${config.usd:g} a run",
                "--budget" if isinstance(config, GivenBudget) else "usd",
            ),
            self._monthly_cap(),
            Cap(measure, tokens, f"the cap of {tokens:,} tokens", "tokens"),
            Cap(which, calls, f"the cap of {calls:,} calls", "calls"),
        )
        part = "this shard's part of " * (self._shards > 1)
        return tuple(
            replace(cap, limit=cap.limit / self._shards, described=part + cap.described) for cap in caps
        )

    def _monthly_cap(self) -> Cap:
        cap, spent = self._config.monthly_usd, self._account.usd_of_other_runs()
        described = f"the monthly cap of ${cap:g} (${spent:.2f} used by other runs)"
        return Cap("usd", max(0, cap - spent), described, "monthly_usd")

    @property
    def at_most(self) -> Usage:
        """The total, with the calls that may have been billed although no reply came."""
        with self._changed:
            return self.total.plus(self._written_off)

    def since(self, earlier: Usage) -> Usage:
        return self.total.plus(earlier, times=-1)

    def count_rollouts(self, count: int) -> None:
        """Before they are made. Only a skill's share has a cap on them."""

    @property
    def rollouts_left(self) -> float:
        return math.inf

    def could_cover(self, usage: Usage) -> bool:
        """If no run had spent anything."""
        return Budget(self._config, shards=self._shards).covers(usage)

    def covers(self, usage: Usage) -> bool:
        return self._passed_by(usage) is None

    def require(self, usage: Usage, purpose: str) -> None:
        if refusal := self.refusal_of(usage, purpose):
            raise refusal

    def refusal_of(self, usage: Usage, purpose: str) -> BudgetError | None:
        """None if every cap has room for it."""
        for cap, room in self.room_beyond(usage):
            if room < 0:
                return cap.refusal(purpose, cap.shortfall(usage, room + getattr(usage, cap.measure)))
        return None

    @contextmanager
    def reserve(self, worst: Usage) -> Iterator[None]:
        """Waits for calls under way when it is only their reservations that leave no room.

        The call inside must `spend` or `write_off` before it leaves. If it is interrupted it is written off.
        """
        if worst.usd or worst.unpriced_tokens or worst.cli_calls:
            self._account.open()
        self._hold(worst)
        try:
            yield
        except KeyboardInterrupt:
            self.write_off(worst)
            raise
        finally:
            self._release(worst)

    def spend(self, role: str, usage: Usage) -> None:
        with self._changed:
            self.by_role = {**self.by_role, role: self.by_role.get(role, Usage()).plus(usage)}
            self.total = self.total.plus(usage)

    def note_replay(self) -> None:
        with self._changed:
            self.total = self.total.plus(Usage(replays=1))

    def write_off(self, worst: Usage) -> None:
        """A call that gave no reply may still be billed: it is recorded and capped, but under no role."""
        with self._changed:
            self._written_off = self._written_off.plus(worst)

    def _hold(self, worst: Usage) -> None:
        purpose = f"The next model call, at its `max_tokens` ({worst}),"
        with self._changed:
            self.stop.check()
            while self._passed_by(worst, *self._reserved):
                self.require(worst, purpose)
                self.stop.wait(self._changed)
            self._reserved.append(worst)
            try:
                self._note()
                # Two runs that reach for the month's last dollar at once have each noted it by now.
                if cap := self._passed_by(*self._reserved):
                    raise cap.refusal(purpose)
                self.stop.check()
            except BaseException:
                self._release(worst)
                raise

    def _release(self, worst: Usage) -> None:
        with self._changed:
            self._reserved.remove(worst)
            self._changed.notify_all()
            with suppress(ReplyError):  # the worst case stays noted
                self._note()

    def _note(self) -> None:
        try:
            self._account.note(self.at_most, total_of(self._reserved))
        except OSError as error:
            cause = f"No call was made, as its cost could not be written down: {error}."
            raise ReplyError(cause, "Fix that and run again.", "machine") from error

    def room_beyond(self, *more: Usage) -> list[tuple[Cap, float]]:
        """What each cap would have left."""
        with self._changed:
            usages, caps = (self.total, self._written_off, *more), (*self._own_caps, self._monthly_cap())
        return [(cap, cap.limit - sum(getattr(each, cap.measure) for each in usages)) for cap in caps]

    def against_cap(self) -> str:
        """The spend so far, in the terms of the cap that is nearest. Empty before the first call."""
        if not self.total.calls:
            return ""
        cap, _ = min(self.room_beyond(), key=lambda pair: pair[1] / pair[0].limit if pair[0].limit else 0)
        spent = getattr(self.total, cap.measure)
        if cap.measure == "usd":
            return f"spent ${spent:.{2 if spent >= 0.01 or not spent else 4}f} of ${cap.limit:.2f}"
        return f"used {spent:,} of {cap.limit:,.0f} {cap.key}"

    def _passed_by(self, *more: Usage) -> Cap | None:
        return next((cap for cap, room in self.room_beyond(*more) if room < 0), None)
