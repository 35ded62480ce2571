"""The record of how each new case went and why it was dropped, for the report."""

from dataclasses import replace

from skillkeeper.cases.new_case import NewCase
from skillkeeper.cases.screening import Screening
from skillkeeper.rollouts.reporting import ByVersion, case_report, record_of_cases
from skillkeeper.state.case_reports import CaseOutcome, CaseReport, CaseReports
from skillkeeper.state.drafts import Draft


def cases_of(draft: Draft, screening: Screening) -> CaseReports:
    sides = {each.id: each.split for each in draft.cases}

    def report(new: NewCase, outcome: CaseOutcome) -> CaseReport:
        runs: ByVersion = {"none": [new.without_skill]} if new.without_skill else {}
        if new.with_skill:
            runs["original"] = [new.with_skill]
        case = replace(new.case, side=sides.get(new.drafted.id, "train"))
        return case_report(case, outcome, runs, new.why_dropped)

    settled = (each for each in screening.settled if not each.earlier)
    cases = (
        *(report(each, "dropped" if each.why_dropped else "drafted") for each in settled),
        *(report(each, "untried") for each in screening.waiting),
    )
    return record_of_cases(draft.skill_id, draft.id, cases)
