"""When an open pull request is left as it is, and why one is withdrawn."""

from collections.abc import Sequence

from skillkeeper.publish.changes import ChangeSet
from skillkeeper.state.fixes import has_fix


def is_awaited(changes: ChangeSet, proposed: Sequence[str]) -> bool:
    """Whether a fix or an edit among `proposed` has yet to be tried on the skill as it now is."""
    ledger, skill, fixed = changes.ledger, changes.skill, changes.fixed
    pending = ledger.pending(changes.shortening)
    edited = pending[-1].candidate_digest if pending else None
    fixes = (each.fix for name, each in ledger.fixes.ever_proposed.items() if name in proposed)
    lacks_a_fix = any(fix and fix.id not in ledger.fixes.refused and not has_fix(skill, fix) for fix in fixes)
    if lacks_a_fix and not fixed.audit and edited != skill.digest:
        return True
    edits = {each.id for each in ledger.accepted}.intersection(proposed) - {
        each.id for each in ledger.refused
    }
    if not proposed:  # a body that has lost its marker may hold anything
        return not (changes.is_measured or edited == skill.digest or (fixed.audit and not pending))
    return bool(edits) and not changes.is_measured and edited not in (skill.digest, fixed.skill.digest)


def was_just_merged(changes: ChangeSet) -> bool:
    """The forge can tell of a merge that came after the base was fetched."""
    audit, fates = changes.fixed.audit, changes.ledger.fixes.fates
    heard = (fates[name] for name in changes.fixed.ids if name in fates)
    return any(audit and event.kind == "merged" and event.at > audit.at for event in heard)


def why_nothing_stands(changes: ChangeSet, proposed: Sequence[str]) -> str:
    ledger, fixes = changes.ledger, changes.ledger.fixes
    had = [finding for name, finding in fixes.ever_proposed.items() if name in proposed]
    has_edit = not had or any(each.id in proposed for each in ledger.rounds)
    if has_edit and changes.is_measured and ledger.rests_on_declined_cases(ledger.rounds[-1]):
        return "It was measured on drafted cases that a maintainer has declined."
    if not {*fixes.refused, *(each.id for each in ledger.refused)}.isdisjoint(proposed):
        return "A maintainer has declined it."
    if has_edit and changes.is_measured:
        return f"The edit was tested again, and no longer passes. {ledger.rounds[-1].reason}"
    if has_edit or all(each.fix and has_fix(changes.skill, each.fix) for each in had):
        return "The skill already has this change."
    if left := [each for each in changes.fixed.unfixed if each.id in {one.id for one in had}]:
        return f"The fault is still there, but this fix no longer stands. {left[0].why_unfixed}"
    or_ignored = ", or it is now ignored" * bool(changes.fixed.audit and changes.fixed.audit.ignored)
    return f"The latest audit no longer finds what this fixed{or_ignored}."
