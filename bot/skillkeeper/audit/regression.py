"""A model's fixes must not make a skill worse on its own cases."""

from collections.abc import Sequence
from dataclasses import replace

from skillkeeper.audit.auditees import AuditResult
from skillkeeper.audit.stages import replacing
from skillkeeper.errors import BudgetError, OutsideError, SkillError
from skillkeeper.gate.measure import LEVEL, baseline_label, measure, require_finished
from skillkeeper.gate.paired.compare import MIN_CASES
from skillkeeper.gate.paired.draws import Terms
from skillkeeper.progress import counted, stage
from skillkeeper.rollouts.runner import Runner
from skillkeeper.skills.cases import Case
from skillkeeper.skills.evals.loading import load_cases
from skillkeeper.skills.skill import Skill
from skillkeeper.state.findings import with_fixes
from skillkeeper.workshop import Workshop

UNTRIED = "Its fix has yet to be tried on the skill's own cases."
WORSE = "With the fixes that a model wrote, the skill did worse on its own cases."


def tried_on_cases(workshop: Workshop, result: AuditResult, may_spend: bool) -> AuditResult:
    """New fixes are tried together, and withheld together."""
    fixes, skill, start = result.ledger.fixes, result.target.skill, workshop.budget.total
    new = [
        each.withholding("")
        for each in result.audit.findings
        if each.fix and each.fix.by_model and each.fix.id not in fixes.ever_proposed
        if each.withheld in ("", UNTRIED) and not fixes.is_refused(each)
    ]
    if not new:
        return result
    try:
        cases = load_cases(result.target.folder)
    except SkillError:
        cases = ()  # `check` reports it, and `eval` could not run them either
    reason = ""
    try:
        if cases and (result.error or not may_spend):
            reason = UNTRIED
        elif cases:
            base, _ = with_fixes(skill, (each for each in result.fixed.findings if each not in new))
            reason = WORSE * _is_worse(workshop, base, with_fixes(base, new)[0], cases)
    except (BudgetError, OutsideError, SkillError) as error:
        result, reason = replace(result, note=f"{UNTRIED} {error}", error=error), UNTRIED
    audit = replacing(result.audit, (each.withholding(reason) for each in new))
    return replace(
        result, audit=audit.model_copy(update={"usage": audit.usage.plus(workshop.budget.since(start))})
    )


def _is_worse(workshop: Workshop, base: Skill, fixed: Skill, cases: Sequence[Case]) -> bool:
    """The paired test is paid for only if a single pass shows a case that scores less."""
    stage(f"running its {counted(len(cases), 'case')}, to see that the fixes do no harm")
    workshop.runner.probe(cases)
    if not (fallen := _scoring_less(workshop.runner, base, fixed, cases, baseline_label(cases))):
        return False
    if len(cases) < MIN_CASES:  # too few for that test, so a fall counts if it happens again
        return bool(_scoring_less(workshop.runner, base, fixed, fallen, "again"))
    terms = Terms(LEVEL, room=lambda: workshop.budget.rollouts_left, seek_harm=True)
    # The measurement never lets a critical case break, so that is among the `breaks`.
    return require_finished(measure(workshop.runner, base, fixed, cases, terms)).finding in ("loss", "breaks")


def _scoring_less(runner: Runner, base: Skill, fixed: Skill, cases: Sequence[Case], label: str) -> list[Case]:
    after = zip(cases, runner.first_pass(fixed, cases, label), strict=True)
    # One that could not be scored has not fallen.
    failed = [(case, rollout.grade.score or 0) for case, rollout in after if rollout.grade.failed]
    before = runner.first_pass(base, [case for case, _ in failed], label)
    return [case for (case, score), old in zip(failed, before, strict=True) if score < (old.grade.score or 0)]
