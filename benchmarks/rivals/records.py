"""An arm, and the JSON file that it leaves."""

from typing import Any, Literal

from pydantic import Field

from skillkeeper.records import Record

from .meter import Call, tokens_in

Tool = Literal["skillkeeper", "skillopt", "gepa"]


class Arm(Record):
    task: str
    tool: Tool
    seed: int = 0
    budget: int
    stops_after_a_round: bool = False
    is_halved: bool = False
    """`budget` is half of the task's."""
    concurrency: int = 8
    variant: str = ""
    overrides: dict[str, Any] = Field(default_factory=dict)
    """Laid over the tool's settings, for an ablation."""

    @property
    def label(self) -> str:
        return "+".join(filter(None, (self.tool, "half" * self.is_halved, self.variant)))

    @property
    def name(self) -> str:
        return f"{self.task}.{self.label}.{self.seed}"


class Checkpoint(Record):
    tokens: int
    at_s: float
    text: str
    """SKILL.md."""
    other_files: dict[str, str]
    """Those that were added or changed."""


class Result(Record):
    arm: Arm
    models: str
    """Where the replies came from."""
    checkpoints: tuple[Checkpoint, ...]
    """The starting skill, then each one that the tool held to be its best, within the budget."""
    ran_out: bool
    wall_s: float
    peak_mb: float
    cpu_s: float = 0
    calls: tuple[Call, ...]
    report: dict[str, Any]
    """The tool's own account: its version, settings and rounds."""

    @property
    def tokens(self) -> int:
        return tokens_in(self.calls)
