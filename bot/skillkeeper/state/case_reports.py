"""How each case went in a round or a draft, for people to read. An untrusted job can write these.

They tell of held-out cases, so they are kept apart from the ledger, which the writers of edits are shown.
"""

from typing import Literal

from skillkeeper.records import Record
from skillkeeper.skills.cases import Side
from skillkeeper.state.store import Hex, SkillId, State, Stored

RunOutcome = Literal["passed", "failed", "unscored"]
CaseOutcome = Literal["broken", "failed", "unscored", "fixed", "passed", "drafted", "untried", "dropped"]
"""In the order in which people want to see them."""
SkillVersion = Literal["none", "original", "trial", "edited", "earlier", "current"]
"""`trial` is an edit that the search tried. The last two are those of `eval`."""


class Mismatch(Record):
    """An assertion that does not hold, in words."""

    expected: str
    found: str


class RunReport(Record):
    """One run that stands for all of a case's runs on one version of the skill."""

    version: SkillVersion
    outcome: RunOutcome
    runs: int = 1
    passes: int = 0
    answer: str = ""
    mismatches: tuple[Mismatch, ...] = ()
    note: str = ""
    """Why there is no answer or no score, or how many mismatches are left out."""


class CaseReport(Record):
    id: str
    split: Side | None = None
    """None for a case that was not kept."""
    task: str = ""
    outcome: CaseOutcome
    why: str = ""
    """Why it was dropped."""
    runs: tuple[RunReport, ...] = ()


class CaseReports(Stored):
    skill_id: SkillId
    of: Hex
    """The id of the round or the draft."""
    cases: tuple[CaseReport, ...] = ()
    left_out: int = 0
    """How many more cases there were than a record has room for."""

    @property
    def folder(self) -> str:
        return f"cases/{self.skill_id}/{self.of}"


def case_reports(state: State, skill_id: str, of: str) -> CaseReports | None:
    return next(reversed(state.read(f"cases/{skill_id}/{of}", CaseReports)), None)
