"""What `eval` reports. These are its JSON, field for field."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from skillkeeper.errors import Loss
from skillkeeper.rollouts.trajectory import RolloutOutcome
from skillkeeper.skills.cases import Side
from skillkeeper.state.case_reports import Mismatch
from skillkeeper.state.measurement import GateVerdict, Measurement

EvaluatedVersion = Literal["current", "earlier", "none"]
VERSIONS = {"current": "current version", "earlier": "earlier version", "none": "without the skill"}


@dataclass(frozen=True)
class CaseResult:
    id: str
    split: Side
    score: float | None
    unmet: tuple[str, ...]
    outcome: RolloutOutcome
    loss: Loss | None
    cached: bool
    made_at: datetime
    task: str
    answer: str
    mismatches: tuple[Mismatch, ...]
    transcript: str | None
    """The path of a text file. None if the cache cannot be written."""


@dataclass(frozen=True)
class ComparedCase:
    id: str
    change: str
    """`broken`, `fixed`, `failed` or `unscored` in a comparison; `hurt` or `helped` in a baseline."""
    current: CaseResult
    other: CaseResult


@dataclass(frozen=True)
class LostRollout:
    id: str
    """The case's."""
    version: EvaluatedVersion
    loss: Loss
    cause: str


@dataclass(frozen=True)
class Performance:
    """Means for one case. None is unknown."""

    score: float | None = None
    tokens: float | None = None
    input_tokens: float | None = None
    output_tokens: float | None = None
    steps: float | None = None
    """Tool calls, and the answer."""
    passed: int | None = None
    """Not a mean: how many of the cases passed."""


@dataclass(frozen=True)
class Baseline:
    cases: int
    """Those that were scored both with the skill and without it. All the figures are theirs."""
    with_skill: Performance
    without_skill: Performance
    helped: tuple[str, ...]
    hurt: tuple[str, ...]
    compared: tuple[ComparedCase, ...] = ()


@dataclass(frozen=True)
class Evaluation:
    name: str
    path: str
    score: float | None = None
    trigger_score: float | None = None
    verdict: GateVerdict | None = None
    broken: tuple[str, ...] = ()
    """Cases and trigger queries that passed in the earlier version and now fail, whatever the verdict."""
    fixed: tuple[str, ...] = ()
    """Those that score higher than in the earlier version."""
    passed: int | None = None
    tasks: int | None = None
    """How many of how many cases passed, trigger queries apart. A comparison has these in `measurement`."""
    compared: tuple[ComparedCase, ...] = ()
    rollouts: int = 0
    cached: int = 0
    """How many of the rollouts rest on replies from an earlier run."""
    oldest: datetime | None = None
    """When the oldest of those was made."""
    lost: tuple[LostRollout, ...] = ()
    note: str = ""
    cases: tuple[CaseResult, ...] = ()
    measurement: Measurement | None = None
    baseline: Baseline | None = None
    exit_status: int = 0
    student: str | None = None
    other_students: tuple["Evaluation", ...] = ()
