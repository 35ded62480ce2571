"""The tree of tasks, and the ways to report work."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import TypeVar

from skillkeeper.progress.pace import Pace

Item = TypeVar("Item")
Result = TypeVar("Result")

changing = threading.RLock()
"""Held to change a count or a list of children, and to read them together."""


class Display:
    """Where progress is shown. This one shows nothing."""

    def __init__(self) -> None:
        self.spend: Callable[[], str] = str
        self.on_tick: Callable[[Task], None] | None = None
        """Called with the root task, several times a second."""

    def active(self) -> AbstractContextManager[object]:
        """Entered for as long as an outermost task lasts."""
        return nullcontext()

    def say(self, text: str) -> None: ...

    def explain(self, text: str) -> None: ...

    def stage(self, text: str) -> None: ...


@dataclass(eq=False)
class Task:
    display: Display
    parent: "Task | None" = None
    text: str = ""
    skill: str = ""
    """Set on the task that stands for all the work on one skill."""
    needs_explaining: bool = False
    count: "Count | None" = None
    started: float = field(default_factory=time.monotonic)
    children: list["Task"] = field(default_factory=list)

    def about(self, text: str) -> str:
        """The text, after the name of the skill in hand."""
        if self.skill:
            return f"{self.skill}: {text}"
        return self.parent.about(text) if self.parent else text


_current = ContextVar("task", default=Task(Display()))  # noqa: B039 - one root for work that nobody watches


@dataclass
class Count:
    total: int
    unit: str
    """In the singular."""
    done: int = 0
    pace: Pace = field(default_factory=lambda: Pace(time.monotonic()))

    @contextmanager
    def one(self, skill: str = "") -> Iterator[None]:
        """The work on one item. With the name of a skill, it is shown on a line of its own."""
        with _opened(skill=skill):
            yield
        with changing:
            self.done += 1
            self.pace.note(time.monotonic())

    def each(
        self, job: Callable[[Item], Result], skill_of: Callable[[Item], str] = lambda _: ""
    ) -> Callable[[Item], Result]:
        """The job, with each call counted."""

        def counted_job(item: Item) -> Result:
            with self.one(skill_of(item)):
                return job(item)

        return counted_job


def current_task() -> Task:
    return _current.get()


@contextmanager
def as_current(task: Task) -> Iterator[None]:
    token = _current.set(task)
    try:
        yield
    finally:
        _current.reset(token)


def say(text: str) -> None:
    """A line that is always printed: a result, a warning, or why work is repeated."""
    current_task().display.say(text)


def explain(text: str) -> None:
    """Why a try is repeated. Threads that meet the same obstacle say so only once."""
    current_task().display.explain(text)


def stage(text: str) -> None:
    """What the current task does from now on. It also gets a line, unless those come too fast to read."""
    (task := current_task()).text = text
    task.display.stage(task.about(text))


@contextmanager
def doing(text: str) -> Iterator[None]:
    """Work that cannot be counted. It is seen only if it lasts."""
    with _opened(text):
        yield


@contextmanager
def waiting(text: str) -> Iterator[None]:
    """Like `doing`, for a lock, a download or a load. If it lasts, `text` is also printed, to say why."""
    with _opened(text, needs_explaining=True):
        yield


@contextmanager
def counting(text: str, total: int, unit: str) -> Iterator[Count]:
    with _opened(text, count=(count := Count(total, unit))):
        yield count


def in_turn(
    text: str, items: Sequence[Item], unit: str, skill_of: Callable[[Item], str] = lambda _: ""
) -> Iterator[Item]:
    """For a loop whose body is the work on one item."""
    with counting(text, len(items), unit) as count:
        for item in items:
            with count.one(skill_of(item)):
                yield item


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or f'{noun}s'}"


@contextmanager
def _opened(
    text: str = "", skill: str = "", needs_explaining: bool = False, count: Count | None = None
) -> Iterator[None]:
    parent = current_task()
    task = Task(parent.display, parent, text, skill, needs_explaining, count)
    with nullcontext() if parent.parent else task.display.active(), as_current(task):
        with changing:
            parent.children.append(task)
        try:
            yield
        finally:
            with changing:
                parent.children.remove(task)
