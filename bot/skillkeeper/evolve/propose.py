"""The proposal: a skill's fixes and its confirmed edit are committed to its branch."""

import threading
from dataclasses import replace

from skillkeeper.audit.fixing import Fixer
from skillkeeper.audit.leads import as_finding
from skillkeeper.errors import OutsideError, SkillError, UsageError
from skillkeeper.evolve.eligibility import Eligible
from skillkeeper.evolve.outcome import Outcome
from skillkeeper.evolve.turn import Turn
from skillkeeper.project.project import Project
from skillkeeper.publish.plan import leave_branch, local_plan, withdraw_branch
from skillkeeper.state.audits import leads_of
from skillkeeper.state.endings import label_of

_COMMITTING = threading.Lock()
_KEYLESS = "With `--keyless`, no model reads the skill and no cases are run."


def propose(project: Project, turn: Turn, fixer: Fixer) -> Outcome:
    """Fixes, and rounds that were accepted, stand however the skill's turn ended."""
    skill, outcome, shortening = turn.skill, turn.outcome, turn.shortening
    repository, remote = skill.place.repository, project.config.forge.remote
    outcome = outcome if shortening else _with_findings(project, skill, outcome, fixer)
    if outcome.ending == "audited" and turn.options.keyless:
        outcome = replace(outcome, remedy=f"{outcome.remedy} {_KEYLESS}".strip())
    if skill.how_built:
        return outcome
    try:
        with _COMMITTING:
            plan = local_plan(
                repository, skill.id, skill.folder, skill.copies, project.state, remote, shortening
            )
            if plan:
                outcome = replace(outcome, plan=plan)
                leave_branch(repository, plan)
            elif told := withdraw_branch(repository, skill.id, skill.folder, project.state, shortening):
                turn.workshop.say(told)
    except (SkillError, OutsideError, UsageError) as error:
        return outcome.cut_short_by(error)
    return outcome.ending_in("proposed", outcome.reason) if plan and outcome.ending == "audited" else outcome


def _with_findings(project: Project, skill: Eligible, outcome: Outcome, fixer: Fixer) -> Outcome:
    if not (result := fixer.results.get(skill.id)):
        fixed = project.ledger(skill.place).fixes.on(skill.skill)
        leads = () if fixed.audit else leads_of(project.state, skill.id)
        doubts = filter(None, (as_finding(each, skill.skill) for each in leads))
        return replace(outcome, fixed=replace(fixed, unfixed=(*fixed.unfixed, *doubts)))
    fixed, is_news = result.fixed, skill.id in fixer.recorded
    outcome = replace(
        outcome,
        fixed=fixed,
        notes=(result.note,) if result.note else (),
        unchanged=not is_news and (outcome.unchanged or outcome.ending == "audited"),
    )
    if result.error and not outcome.exit_status:
        return replace(outcome, notes=()).cut_short_by(result.error)
    if outcome.ending == "audited":
        return replace(outcome, reason=fixed.summary, remedy=outcome.remedy * bool(fixed.left))
    if not fixed.findings or outcome.exit_status:
        return outcome
    of_cases = "" if outcome.is_proposed else f"No further edit is proposed ({label_of(outcome.ending)}). "
    return outcome.ending_in("proposed", f"{fixed.summary} {of_cases}{outcome.reason}")
