"""A lesson as the page shows it: one prefix that forks into two suffixes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from skillkeeper.publish.report.differences import Marked, against, marked_pair
from skillkeeper.state.proposal import Lesson


@dataclass(frozen=True)
class ShownStep:
    number: int
    tool: str
    action: Marked
    result: str
    score: float | None


@dataclass(frozen=True)
class Fork:
    prefix: list[ShownStep]
    student: list[ShownStep]
    teacher: list[ShownStep]

    @classmethod
    def of(cls, lesson: Lesson) -> Self:
        at, scores = lesson.deviation.step, lesson.deviation.scores
        student, teacher = _steps(lesson.student, at, scores), _steps(lesson.teacher, at, ())
        if student and teacher:
            # A teacher often looks around first, so its answer to the wrong step is the one most like it.
            wrong = student[0].action.start
            nearest = max(range(len(teacher)), key=lambda n: _likeness(teacher[n].action.start, wrong))
            ours, theirs = marked_pair(wrong, teacher[nearest].action.start)
            student[0] = replace(student[0], action=ours)
            teacher[nearest] = replace(teacher[nearest], action=theirs)
        return cls(_steps(lesson.prefix, at - len(lesson.prefix), scores), student, teacher)


def _likeness(action: str, wrong: str) -> int:
    return -1 if action == wrong else against(action, wrong).shared


def _steps(excerpts: Sequence[str], first: int, scores: Sequence[float]) -> list[ShownStep]:
    return [
        _step(excerpt, index + 1, scores[index] if 0 <= index < len(scores) else None)
        for index, excerpt in enumerate(excerpts, start=first)
    ]


def _step(excerpt: str, number: int, score: float | None) -> ShownStep:
    """An excerpt is `tool: action`, then `-> result` on a new line."""
    call, _, result = excerpt.partition("\n-> ")
    tool, colon, action = call.partition(": ")
    return ShownStep(number, tool if colon else "", Marked(action if colon else call), result, score)
