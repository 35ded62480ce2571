"""Answering maintainers' `revise` and `retest` commands on a pull request that holds fixes."""

from dataclasses import replace

from skillkeeper.audit.auditees import AuditResult
from skillkeeper.audit.auditor import paid_for
from skillkeeper.audit.claims import proven_together
from skillkeeper.audit.reviser import revise
from skillkeeper.audit.stages import replacing
from skillkeeper.cases.remarks import screened
from skillkeeper.cases.skill_drafts import SkillDrafts
from skillkeeper.errors import BudgetError, OutsideError, ReplyError, SkillError
from skillkeeper.models.client import Models
from skillkeeper.models.unusable import is_unusable
from skillkeeper.state.audits import Answer
from skillkeeper.state.feedback import Feedback
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.store import State


def commands_for_audit(ledger: Ledger) -> list[Feedback]:
    last = ledger.audits[-1] if ledger.audits else None
    has_fixes = last and any(each.fix and not each.withheld for each in last.findings)
    return [each for each in ledger.fixes.requests if has_fixes and each in ledger.requests()]


def answered(state: State, models: Models | None, result: AuditResult) -> AuditResult:
    """Without models, a `revise` waits for a later run."""
    answers = []
    for command in commands_for_audit(result.ledger):
        if command.kind != "revise":
            held = len(result.fixed.findings)
            text = f"Every proof was run again, and {held} {'fix holds' if held == 1 else 'fixes hold'}."
        elif models:
            start = models.budget.total
            try:
                result, text = _revised(state, models, result, command)
            except (BudgetError, OutsideError, SkillError) as error:
                return replace(result, note=f"A command was not answered. {error}", error=error)
            result = replace(result, audit=paid_for(result.audit, models.config, models.budget.since(start)))
        else:
            continue
        answers.append(Answer(key=command.key, text=text, is_final=not result.ledger.pending(False)))
        result = replace(result, audit=result.audit.model_copy(update={"answers": tuple(answers)}))
    return result


def _revised(state: State, models: Models, result: AuditResult, command: Feedback) -> tuple[AuditResult, str]:
    if not (proposed := result.fixed.findings):
        return result, "No fix is left to revise."
    target = result.target
    [heard] = screened([command], SkillDrafts.of(target.skill_id, target.folder, target.skill, state))
    try:
        revised = revise(models, target, proposed, heard.text)
    except ReplyError as error:
        if not is_unusable(error):
            raise
        return result, f"No revision could be proved, so the fixes are as they were. {error.cause}"
    dropped = (*result.audit.withdrawn, *(each.fix.id for each in revised.dropped if each.fix))
    audit = replacing(result.audit, revised.changed).model_copy(update={"withdrawn": dropped})
    left = [each for each in audit.findings if each not in revised.dropped]
    return replace(result, audit=replacing(audit, proven_together(target, left))), revised.reply
