"""Running independent, slow jobs side by side, and stopping them."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from contextvars import copy_context
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

LOOK_EVERY_S = 0.1
TIDYING_S = 2


def in_parallel(job: Callable[[Item], Result], items: Iterable[Item], workers: int) -> list[Result]:
    """Results in order. After an error no job starts, but those under way finish, as they are paid for."""
    queue = deque(enumerate(items))
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}

    def work() -> None:
        while True:
            try:
                number, item = queue.popleft()
            except IndexError:
                return
            try:
                results[number] = job(item)
            except BaseException as error:  # noqa: BLE001 - the waiting thread raises it
                queue.clear()
                errors[number] = error

    working: list[Future[None]] = []
    try:
        for _ in range(min(workers, len(queue))):
            working.append(_begun(work))
        while wait(working, LOOK_EVERY_S).not_done:
            pass  # a signal that another thread received is handled only when this one wakes
    except BaseException:
        queue.clear()
        wait(working, TIDYING_S)
        raise
    if errors:
        raise errors[min(errors, key=lambda number: (isinstance(errors[number], Exception), number))]
    return [results[number] for number in range(len(results))]


class Stop:
    """Ends a run's waits. It is polled, since a signal handler that took a lock could deadlock."""

    def __init__(self) -> None:
        self._is_set = False

    def set(self) -> None:
        self._is_set = True

    def check(self) -> None:
        if self._is_set:
            raise KeyboardInterrupt

    def wait(self, condition: threading.Condition, until: float = float("inf")) -> None:
        """One step of a loop that waits on `condition`, at the latest `until` a monotonic time."""
        condition.wait(max(0, min(LOOK_EVERY_S, until - time.monotonic())))
        self.check()

    def abandoning(self, call: Callable[[], Result]) -> Result:
        """For a call that cannot be interrupted: after a stop it is left to itself."""
        outcome = _begun(call)
        while wait([outcome], LOOK_EVERY_S).not_done:
            self.check()
        return outcome.result()


def _begun(call: Callable[[], Result]) -> Future[Result]:
    """On a daemon thread, as an executor's would hold up the exit. Its progress counts as the caller's."""
    outcome = Future[Result]()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:  # noqa: BLE001 - the waiting thread raises it
            outcome.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
    return outcome
