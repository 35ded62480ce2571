"""What was found about the skills that a person's pull request changes."""

from pydantic import PositiveInt

from skillkeeper.records import Record
from skillkeeper.state.findings import Finding
from skillkeeper.state.measurement import GateVerdict, Measurement
from skillkeeper.state.store import Hex, Stored


class SkillAssessment(Record):
    path: str
    errors: int
    warnings: int
    ignored: int = 0
    """Problems that are not counted above, because they are ignored or in the baseline."""
    verdict: GateVerdict | None = None
    note: str = ""
    measurement: Measurement | None = None
    findings: tuple[Finding, ...] = ()
    """What the audit found in the text that changed."""


class Assessment(Stored):
    pull: PositiveInt
    head: Hex
    skills: tuple[SkillAssessment, ...]

    @property
    def folder(self) -> str:
        return f"assessments/{self.at:%Y-%m}"
