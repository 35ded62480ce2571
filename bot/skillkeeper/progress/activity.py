"""The tree of tasks at one moment, as rows that a terminal, a log and `status` all show in the same words."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from skillkeeper.progress.tasks import Task, changing, counted


@dataclass(frozen=True)
class Activity:
    skill: str
    """Empty for the command as a whole."""
    doing: str
    done: int | None = None
    total: int | None = None
    unit: str | None = None
    seconds_left: int | None = None
    """Until `done` reaches `total`."""

    def __str__(self) -> str:
        parts = [f"{self.skill}: {self.doing}" if self.skill else self.doing]
        if self.total and self.unit:
            parts.append(f"{self.done:,} of {counted(self.total, self.unit)} done")
        if self.seconds_left is not None:
            parts.append(f"about {roughly(self.seconds_left)} left")
        return ", ".join(parts)


def activities(root: Task) -> list[Activity]:
    """The command's own, and then each skill's, the oldest first."""
    with changing:
        skills = sorted((each for each in below(root) if each.skill), key=lambda each: each.started)
        return [_activity(each) for each in (root, *skills)]


def below(task: Task) -> Iterator[Task]:
    for child in task.children:
        yield child
        yield from below(child)


def roughly(seconds: float) -> str:
    if seconds < 55:
        return f"{max(5, round(seconds / 5) * 5)} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


def _activity(task: Task) -> Activity:
    chain = _chain(task)
    doing = ": ".join(each.text for each in chain if each.text) or "working"
    counter = next((each for each in reversed(chain) if each.count), None)
    if not counter or not (count := counter.count):
        return Activity(task.skill, doing)
    under_way = [each.started for each in counter.children]
    left = count.pace.seconds_left(count.total - count.done, under_way, time.monotonic())
    return Activity(task.skill, doing, count.done, count.total, count.unit, round(left) if left else None)


def _chain(task: Task) -> list[Task]:
    """From the task down to the work that it is held up by. Of several, the one that says the most."""
    chains = (_chain(child) for child in task.children if not child.skill)
    return [task, *max(chains, key=lambda chain: sum(bool(e.text or e.count) for e in chain), default=[])]
