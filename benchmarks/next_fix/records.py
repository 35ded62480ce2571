"""What each step leaves in the output folder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

from skillkeeper.cache import write_atomically
from skillkeeper.models.budget import Usage
from skillkeeper.records import Record, digest

from .dataset import KINDS, MODEL_KINDS, Line

ARMS = {"keyless": KINDS, "audit": MODEL_KINDS, "prompt": MODEL_KINDS, "no-bank": MODEL_KINDS}
"""With the kinds of line that each is run on."""
MODEL_ARMS = ("audit", "prompt")
FIRST = 5

Shape = TypeVar("Shape", bound=Record)


class Fix(Record):
    title: str
    diff: str


class Finding(Record):
    file: str
    line: int | None = None
    quotation: str = ""
    fault: str
    proof: str = ""
    finder: str = ""
    fix: Fix | None = None

    @property
    def id(self) -> str:
        return digest(self.file, self.line, self.quotation, self.fault)

    @property
    def fix_id(self) -> str:
        return digest(self.id, self.fix)


class Run(Record):
    """One arm on one line."""

    findings: tuple[Finding, ...] = ()
    """The most important first."""
    spend: Usage = Usage()
    is_partial: bool = False
    """Some of the skill was not read."""
    failure: str = ""
    output: Any = None
    """All that the arm said."""

    @property
    def id(self) -> str:
        return digest([finding.id for finding in self.findings])


class Match(Record):
    run: str
    """A match counts only for the findings that it was made on."""
    rank: int | None
    """Of the first finding that is the maintainer's fault, from 1."""
    reason: str


class Verdict(Record):
    label: Literal["real", "false", "cannot tell", "right", "wrong"]
    reason: str


class Verdicts(Record):
    """By the id of a finding or a fix."""

    by_id: dict[str, Verdict]


@dataclass(frozen=True)
class Results:
    folder: Path

    def path(self, step: str, line: Line, suffix: str = "json") -> Path:
        return self.folder / step / f"{line.number}-{line.parent[:8]}.{suffix}"

    def save(self, step: str, line: Line, record: Record) -> None:
        write_atomically(self.path(step, line), record.model_dump_json(indent=1).encode())

    def run(self, arm: str, line: Line) -> Run | None:
        return self._read(arm, line, Run)

    def finished(self, arm: str, line: Line) -> Run | None:
        return run if (run := self.run(arm, line)) and not run.failure else None

    def match(self, arm: str, line: Line) -> Match | None:
        run, match = self.finished(arm, line), self._read(f"match/{arm}", line, Match)
        if run and not run.findings:
            return Match(run=run.id, rank=None, reason="There were no findings.")
        return match if run and match and match.run == run.id else None

    def verdicts(self, line: Line) -> dict[str, Verdict]:
        return saved.by_id if (saved := self._read("verify", line, Verdicts)) else {}

    def _read(self, step: str, line: Line, shape: type[Shape]) -> Shape | None:
        path = self.path(step, line)
        return shape.model_validate_json(path.read_bytes()) if path.exists() else None
