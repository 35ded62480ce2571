"""Starting audits in order and side by side, each once the budget should cover it in full."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from skillkeeper.models.budget import Usage
from skillkeeper.models.shares import Share
from skillkeeper.parallel import in_parallel
from skillkeeper.progress import counting


@dataclass(frozen=True)
class AuditJob:
    skill: str
    budget: Share
    expected: Usage
    largest_call: Usage
    run: Callable[[], None]
    skip: Callable[[], None]

    @property
    def fits(self) -> bool:
        return self.budget.covers(self.expected.plus(self.largest_call))


def run_within_budget(jobs: Sequence[AuditJob], at_once: int, is_down: Callable[[], bool]) -> None:
    """One that does not fit waits for those under way, which may spend less than they claimed."""
    waiting, under_way = deque(jobs), 0
    at_the_front, changed = threading.Lock(), threading.Condition()

    def take_the_next(_: object) -> None:
        nonlocal under_way
        with at_the_front, changed:
            job = waiting.popleft()
            while under_way and not job.fits:
                job.budget.stop.wait(changed)
            held = job.budget.claimed
            if starts := job.fits and not is_down():
                job.budget.claim(held.plus(job.expected))
                under_way += 1
        if not starts:
            count.total -= 1
            job.skip()
            return
        try:
            with count.one(job.skill):
                job.run()
        finally:
            with changed:
                job.budget.claim(held)
                under_way -= 1
                changed.notify_all()

    with counting("auditing with a model", len(jobs), "skill") as count:
        in_parallel(take_the_next, jobs, at_once)
