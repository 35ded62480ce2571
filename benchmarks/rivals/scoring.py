"""Scoring skills on cases that no tool has seen."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from skillkeeper.cache import write_atomically
from skillkeeper.errors import OutsideError, UsageError
from skillkeeper.records import Record, digest
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.skills.layout import SKILL_FILE

from .loopback import serving
from .meter import Meter, Model, tokens_in
from .records import Checkpoint, Result
from .student import UNLIMITED, Student
from .suite import Suite


class Scored(Record):
    rollouts: tuple[Rollout, ...]
    tokens: int
    wall_s: float

    @property
    def scores(self) -> list[float]:
        """An outage leaves no file, so what is unscored outgrew the student's context: a failure."""
        return [rollout.grade.score or 0.0 for rollout in self.rollouts]


@dataclass(frozen=True)
class Scorer:
    """A skill is scored once, whichever arms arrive at it. An unchanged one so gains exactly nothing."""

    suite: Suite
    student: Model
    folder: Path
    concurrency: int = 48
    """No time is measured here, and a local student is quicker on large batches."""

    def of(self, checkpoint: Checkpoint) -> Scored:
        return self.of_files({SKILL_FILE: checkpoint.text, **checkpoint.other_files})

    def of_files(self, files: dict[str, str]) -> Scored:
        file = self.folder / f"{digest(self.suite.files, files)}.json"
        if not file.exists():
            scored = self._score({path: text.encode() for path, text in files.items()})
            write_atomically(file, scored.model_dump_json(indent=1).encode())
        return Scored.model_validate_json(file.read_bytes())

    def _score(self, files: dict[str, bytes]) -> Scored:
        meter = Meter({"student": self.student}, UNLIMITED, self.concurrency, "scoring")
        with serving(meter.respond) as url, TemporaryDirectory() as scratch:
            skill, cases = self.suite.commit_to(Path(scratch, "repository"))
            student = Student(url, self.concurrency, Path(scratch))
            rollouts = student.roll_out(replace(skill, files={**skill.files, **files}), cases)
        if meter.outage:
            raise OutsideError(f"{meter.outage}.", "Start it, and score again.")
        wall_s = meter.clock() - min(call.start_s for call in meter.calls)
        return Scored(rollouts=tuple(rollouts), tokens=tokens_in(meter.calls), wall_s=wall_s)


@dataclass(frozen=True)
class Seal:
    """The test split is opened once, for the arms that exist then. That scoring may be resumed."""

    out: Path
    task: str

    @property
    def _file(self) -> Path:
        return self.out / f"{self.task}-test-opened.txt"

    def require_intact(self) -> None:
        if self._file.exists():
            raise UsageError(
                f"The test split of {self.task} has been opened, so no arm may be added or changed.",
                "Compare further arms on dev, in another folder.",
            )

    def open_for(self, results: Sequence[Result]) -> None:
        entrants = json.dumps({result.arm.name: digest(result.checkpoints) for result in results}, indent=1)
        if not (self._file.exists() and self._file.read_text() == entrants):
            self.require_intact()
            self._file.write_text(entrants)
