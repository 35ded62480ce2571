"""What an agent did, and how it was graded."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Any, Literal, Self

from pydantic import AwareDatetime, Field, field_validator, model_validator

from skillkeeper.errors import Loss, ReplyError
from skillkeeper.models.budget import Usage
from skillkeeper.records import Record
from skillkeeper.redaction import redacted_within
from skillkeeper.state.case_reports import Mismatch
from skillkeeper.templates import quoted

ANSWER = "answer"
MAX_NESTING = 40
_TEXTS = ("arguments", "thought", "observation")

StepStatus = Literal["ok", "empty", "error", "invalid"]
TrajectoryEnding = Literal["answered", "step_limit", "loop", "overfull", "timeout", "outage"]
"""The last two are lost runs; `Grade.loss` says why."""
RolloutOutcome = Literal["completed", "failed", "lost"]


class Step(Record):
    """One tool call and its result. The final answer is a step too, so that it can be the wrong one."""

    tool: str
    arguments: dict[str, Any]
    thought: str = ""
    observation: str = ""
    status: StepStatus = "ok"

    @field_validator("arguments")
    @classmethod
    def _can_be_stored(cls, arguments: dict[str, Any]) -> Any:
        return _shallow(arguments, MAX_NESTING)

    @property
    def action(self) -> str:
        values = list(self.arguments.values())
        only = values[0] if len(values) == 1 else None
        return f"{self.tool}: {only if isinstance(only, str) else quoted(self.arguments)}"


def _shallow(value: Any, levels: int) -> Any:
    """A model can send JSON that is nested deeper than it can be written again."""
    if isinstance(value, dict | list) and not levels:
        return "[nested too deeply]"
    if isinstance(value, dict):
        return {key: _shallow(each, levels - 1) for key, each in value.items()}
    return [_shallow(each, levels - 1) for each in value] if isinstance(value, list) else value


def answer_step(text: str, thought: str = "") -> Step:
    return Step(tool=ANSWER, arguments={"text": text}, thought=thought)


class Trajectory(Record):
    steps: tuple[Step, ...]
    ending: TrajectoryEnding
    input_tokens: int | None = None
    output_tokens: int | None = None
    """The agent's own, whether paid for now or replayed from the cache. None if it does not report them."""

    @property
    def answer(self) -> str:
        return str(self.steps[-1].arguments["text"]) if self.ending == "answered" else ""

    @property
    def tool_steps(self) -> tuple[Step, ...]:
        return self.steps[:-1] if self.ending == "answered" else self.steps

    @property
    def printed(self) -> str:
        """What its commands said. A file that was read may quote any error."""
        return "\n".join(step.observation for step in self.tool_steps if step.tool != "read_file")

    def redacted(self, redact: Callable[[str], str]) -> "Trajectory":
        steps = (
            step.model_copy(update={name: redacted_within(getattr(step, name), redact) for name in _TEXTS})
            for step in self.steps
        )
        return self.model_copy(update={"steps": tuple(steps)})


class LostRunError(ReplyError):
    """The harness ended an agent's run, after these steps."""

    def __init__(self, cause: str, remedy: str, loss: Loss, steps: Sequence[Step] = ()) -> None:
        super().__init__(cause, remedy, loss)
        self.trajectory = Trajectory(steps=tuple(steps), ending="timeout" if loss == "timeout" else "outage")


class Grade(Record):
    score: float | None
    """The share of assertions that hold. None is unscored, which is neither a pass nor a failure."""
    unmet: tuple[str, ...] = ()
    """The assertions that do not hold, or why there is no score."""
    mismatches: tuple[Mismatch, ...] = ()
    """For each assertion that does not hold, what was found instead. For people only."""
    loss: Loss | None = None
    """Set exactly when there is no score."""

    @model_validator(mode="after")
    def _has_a_score_or_a_loss(self) -> Self:
        if (self.score is None) == (self.loss is None):
            raise ValueError("a grade has either a score or a loss")
        return self

    @classmethod
    def lost_to(cls, error: ReplyError) -> Self:
        return cls(score=None, unmet=(str(error),), loss=error.loss)

    @property
    def is_suspect(self) -> bool:
        """It was lost in a way that a skill's text can cause."""
        return self.loss not in (None, "outage", "machine")

    @property
    def passed(self) -> bool:
        return self.score == 1

    @property
    def failed(self) -> bool:
        return self.score is not None and self.score < 1


class Rollout(Record):
    trajectory: Trajectory
    grade: Grade
    made_at: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    """When the oldest reply that it rests on was given, which may be long before it was put together."""
    usage: Usage | None = None
    """What those replies cost when they were given, the judge's included."""
    stumbled: bool = Field(default=False, exclude=True)
    """In this run an earlier try was lost in a way that a skill can cause. It is not cached."""

    @property
    def outcome(self) -> RolloutOutcome:
        """A completed rollout has an answer, right or wrong. In a failed one the agent never gave any."""
        if self.grade.loss:
            return "lost"
        return "completed" if self.trajectory.ending == "answered" else "failed"
