"""Waiting out a provider's bad minutes. All threads wait together, and take turns to try."""

import random
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from skillkeeper.errors import OutsideError
from skillkeeper.models.chat import Reply, TransientError
from skillkeeper.models.outages import Outages
from skillkeeper.parallel import Stop
from skillkeeper.redaction import without_credentials

# Parts of the patience: 0.6 s and 30 s of ten minutes.
FIRST_WAIT, LONGEST_WAIT = 1 / 1000, 1 / 20
TRIES_AT_A_DEAD_ADDRESS = 3
BILLED_TRIES = 4
TELL_EVERY_S = 30
REMEDY = "Check the endpoint, or run again later: replies are cached."


@dataclass
class _Failures:
    count: int = 0
    waited_s: float = 0
    next_at: float = 0


@dataclass
class _Call(_Failures):
    prompt: str = ""
    billed: int = 0
    answers_before: int = 0
    """How many answers the provider had given when this call first failed."""


class Backoff:
    def __init__(self, name: str, patience_s: float, outages: Outages, say: Callable[[str], None]) -> None:
        self._name, self._patience_s, self._outages, self._say = name, patience_s, outages, say
        self._changed = threading.Condition()
        self._outage: _Failures | None = None
        self._queue: deque[object] = deque()
        self._failing: set[str] = set()
        self._lost: set[str] = set()
        self._is_reached = False
        self._answers = self._waits = 0
        self._not_before = self._quiet_until = 0.0

    def call(self, prompt: str, attempt: Callable[[], Reply], stop: Stop) -> Reply:
        """`prompt` tells one request that always fails from a provider that fails them all."""
        call = _Call(prompt=prompt)
        while True:
            waits = self._await_turn(call, stop)
            try:
                reply = attempt()
            except TransientError as error:
                with self._changed:
                    self._note_failure(call, error, is_news=waits == self._waits)
                continue
            except BaseException:
                with self._changed:
                    if self._outage and waits == self._waits:
                        self._outage.next_at = 0  # it says nothing of the outage, so another may try
                raise
            with self._changed:
                self._answers += 1
                self._outage, self._is_reached = None, True
                self._failing.clear()
                self._changed.notify_all()
            return reply

    def _await_turn(self, call: _Call, stop: Stop) -> int:
        with self._changed:
            while not self._outages.down and time.monotonic() < call.next_at:
                stop.wait(self._changed, call.next_at)
            self._queue.append(place := object())
            try:
                while not self._outages.down and time.monotonic() < (turn := self._turn_of(place)):
                    stop.wait(self._changed, turn)
            finally:
                self._queue.remove(place)
                self._changed.notify_all()
            self._outages.require_up()
            if self._outage:  # a try that hangs holds the others up only this long
                self._outage.next_at = time.monotonic() + LONGEST_WAIT * self._patience_s
            return self._waits

    def _turn_of(self, place: object) -> float:
        if not self._outage:
            return self._not_before
        return max(self._not_before, self._outage.next_at) if self._queue[0] is place else float("inf")

    def _note_failure(self, call: _Call, error: TransientError, is_news: bool) -> None:
        """Raises when the call is given up. Calls that were out when a wait began do not lengthen it."""
        told = error.retry_after_s or 0
        self._is_reached |= not error.unreachable
        self._failing.add(call.prompt)
        self._not_before = max(self._not_before, time.monotonic() + told)
        call.answers_before = call.answers_before if call.count else self._answers
        call.billed += error.may_be_billed
        self._lengthen(call, told)
        if is_news or not self._outage:
            self._outage = self._lengthen(self._outage or _Failures(), told)
            self._waits += 1
        self._changed.notify_all()

        cause = f"`{self._name}` is not answering: {error.said}."
        if told > self._patience_s:
            remedy = f"It asks for a wait of {told:,.0f} s. Run again then, or raise `patience_s`."
            raise self._outages.give_up(OutsideError(cause, remedy)) from error
        if call.billed >= BILLED_TRIES or self._is_to_blame(call, error, self._outage):
            self._lost.add(call.prompt)
            if self._failing <= self._lost and not told:
                self._outage = None
            raise self._outages.failed(cause, REMEDY) from error
        is_wrong_address = not self._is_reached and self._outage.count >= TRIES_AT_A_DEAD_ADDRESS
        if is_wrong_address or self._outage.waited_s > self._patience_s:
            raise self._outages.give_up(OutsideError(cause, REMEDY)) from error
        self._tell(error, self._outage)

    def _lengthen(self, failures: _Failures, told: float) -> _Failures:
        step = self._patience_s * min(FIRST_WAIT * 2 ** min(failures.count, 10), LONGEST_WAIT)
        wait = max(told, step * random.uniform(0.9, 1.1))
        failures.count += 1
        failures.waited_s += wait
        failures.next_at = time.monotonic() + wait
        return failures

    def _is_to_blame(self, call: _Call, error: TransientError, outage: _Failures) -> bool:
        """Some requests break a server every time, and must not hold up or end the run."""
        others_work = self._answers > call.answers_before or call.prompt in self._lost
        if others_work and max(call.waited_s, outage.waited_s) > self._patience_s:
            return True
        is_unexplained = error.status in (500, None) and not error.unreachable and not error.retry_after_s
        stands_out = others_work or self._failing == {call.prompt}
        return is_unexplained and stands_out and call.waited_s > 2 * LONGEST_WAIT * self._patience_s

    def _tell(self, error: TransientError, outage: _Failures) -> None:
        if self._is_reached and time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + TELL_EVERY_S
            left = self._patience_s - outage.waited_s + max(0, outage.next_at - time.monotonic())
            said = without_credentials(error.said)
            self._say(f"waiting for `{self._name}`, for up to {left:,.0f} s more: {said}")
