"""The record of how each case went in a round, for the report."""

from skillkeeper.rollouts.reporting import Made, by_case, case_outcome, case_report, record_of_cases
from skillkeeper.state.case_reports import CaseReports, SkillVersion
from skillkeeper.state.rounds import Round


def cases_of(played: Round, made: Made) -> CaseReports:
    versions: dict[str, SkillVersion] = {played.candidate_digest: "edited", played.skill_digest: "original"}
    # Of the edits that the search tried on a case, only the last is shown.
    trials = {job.case.id: job.skill.digest for job, _ in made if job.skill.digest not in versions}
    shown = [(job, each) for job, each in made if job.skill.digest in (*versions, trials.get(job.case.id))]
    measured = played.measurement
    fixed, broken = (measured.fixed, measured.broken) if measured else ((), ())
    cases = (
        case_report(case, case_outcome(case, runs, fixed, broken), runs)
        for case, runs in by_case(shown, lambda skill: versions.get(skill.digest, "trial"))
    )
    return record_of_cases(played.setup.skill_id, played.id, cases)
