"""An edit that gained but broke a held-out case is worth mending. Only training cases can show how."""

from collections.abc import Sequence

from skillkeeper.evolvers.amender import amend
from skillkeeper.evolvers.evolver import Evidence
from skillkeeper.gate.candidate import Candidate
from skillkeeper.rollouts.job import Job
from skillkeeper.rounds.rehearsal import tasks_beyond
from skillkeeper.rounds.run import Run
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill
from skillkeeper.state.proposal import Proposal
from skillkeeper.state.rounds import Round

CASES_SEARCHED = 24


def worth_repairing(played: Sequence[Round], skill: Skill) -> Round | None:
    last = played[-1] if played else None
    if not last or not last.proposal or not last.measurement or last.skill_digest != skill.digest:
        return None
    has_gained = (last.measurement.after or 0) > (last.measurement.before or 0)
    is_mendable = last.measurement.finding == "breaks" and last.proposal.action == "improve_skill"
    return last if has_gained and is_mendable else None


def repair(run: Run, evidence: Evidence, proposal: Proposal, training: Sequence[Case]) -> Proposal | None:
    """None when the edit fails no training case that it might have broken."""
    if not (searched := tasks_beyond(evidence.failures, training, CASES_SEARCHED)):
        return None
    run.say(f"looking for what the last edit breaks, in {len(searched)} training cases")
    rollouts = run.runner.first_pass(Candidate(evidence.skill, proposal).skill, searched)
    if not (failures := [each for each in zip(searched, rollouts, strict=True) if each[1].grade.failed]):
        return None
    before = run.runner.run([Job(evidence.skill, case) for case, _ in failures])
    broken = [failure for failure, base in zip(failures, before, strict=True) if base.grade.passed]
    others = [failure for failure in failures if failure not in broken]
    return amend(run.models, evidence, proposal, (), [*broken, *others], broken=len(broken))
