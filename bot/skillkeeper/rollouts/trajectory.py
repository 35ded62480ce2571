"""What an agent did, and how it was graded."""

from typing import Any, Literal

from skillkeeper.errors import Loss
from skillkeeper.records import Record
from skillkeeper.templates import quoted

ANSWER = "answer"

Status = Literal["ok", "empty", "error", "invalid"]
Ending = Literal["answered", "step_limit", "loop", "timeout", "outage"]


class Step(Record):
    """One tool call and its result. The final answer is a step too, so that it can be the wrong one."""

    tool: str
    arguments: dict[str, Any]
    thought: str = ""
    observation: str = ""
    status: Status = "ok"

    @property
    def action(self) -> str:
        values = list(self.arguments.values())
        only = values[0] if len(values) == 1 else None
        return f"{self.tool}: {only if isinstance(only, str) else quoted(self.arguments)}"


def answer_step(text: str, thought: str = "") -> Step:
    return Step(tool=ANSWER, arguments={"text": text}, thought=thought)


class Trajectory(Record):
    steps: tuple[Step, ...]
    ending: Ending

    @property
    def answer(self) -> str:
        return str(self.steps[-1].arguments["text"]) if self.ending == "answered" else ""

    @property
    def tool_steps(self) -> tuple[Step, ...]:
        return self.steps[:-1] if self.ending == "answered" else self.steps


class Grade(Record):
    score: float | None
    """The share of assertions that hold. None is unscored, which is neither a pass nor a failure."""
    unmet: tuple[str, ...] = ()
    """The assertions that do not hold, or why there is no score."""
    loss: Loss | None = None
    """Set when there is no score."""

    @property
    def passed(self) -> bool:
        return self.score == 1

    @property
    def failed(self) -> bool:
        return self.score is not None and self.score < 1


class Rollout(Record):
    trajectory: Trajectory
    grade: Grade
