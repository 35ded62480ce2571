"""A skill's cases as the page shows them: those of its rounds, its drafts and the last `eval`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple, get_args

from skillkeeper.rollouts.local_reports import LocalCommand
from skillkeeper.state.case_reports import CaseOutcome, CaseReport, CaseReports
from skillkeeper.state.drafts import TOO_EASY, Draft, DraftedCase, why_dropped


class ShownCase(NamedTuple):
    report: CaseReport
    drafted: DraftedCase | None = None
    """A drafted case is in no eval file, so the page is where people read it whole."""


@dataclass(frozen=True)
class CaseGroup:
    source: LocalCommand | Literal["round", "drafts"]
    """`eval` and `draft` are those commands' last runs here. The others are records on the state branch."""
    at: datetime
    cases: Sequence[ShownCase]
    left_out: int = 0
    number: int = 0
    """The round's."""
    draft: Draft | None = None


def run_group(source: LocalCommand | Literal["round"], record: CaseReports, number: int = 0) -> CaseGroup:
    return CaseGroup(source, record.at, [ShownCase(each) for each in record.cases], record.left_out, number)


def draft_group(draft: Draft, record: CaseReports | None) -> CaseGroup:
    """The draft itself holds the cases that were kept, with or without a record of their runs."""
    reports = {(each.id, each.outcome): each for each in record.cases} if record else {}

    def shown(case: DraftedCase, outcome: CaseOutcome, why: str = "") -> ShownCase:
        split = case.split if outcome == "drafted" else None
        bare = CaseReport(id=case.id, split=split, outcome=outcome, why=why)
        return ShownCase(reports.pop((case.id, outcome), bare), case)

    cases = [
        *(shown(each, "drafted") for each in draft.cases),
        *(shown(each, "untried") for each in draft.untried),
        *(shown(each, "dropped", why_dropped(TOO_EASY)) for each in draft.easy),
    ]
    cases += map(ShownCase, reports.values())
    written = len(draft.cases) + len(draft.untried) + sum(draft.dropped.values())
    return CaseGroup("drafts", draft.at, cases, max(written - len(cases), 0), draft=draft)


def outcomes_in(groups: Sequence[CaseGroup]) -> dict[str, int]:
    counts = Counter(each.report.outcome for group in groups for each in group.cases)
    return {outcome: counts[outcome] for outcome in get_args(CaseOutcome) if outcome in counts}
