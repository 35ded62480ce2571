"""The audit of one skill: what costs nothing, then what takes a model."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

from skillkeeper.audit.claims import proven_together
from skillkeeper.audit.investigator import Briefing, investigate
from skillkeeper.audit.keyless import check_findings, is_fault, mends_what_is_ignored, package_findings
from skillkeeper.audit.leads import as_finding
from skillkeeper.audit.reading import FilePart, never_read, parts_of, sittings_for
from skillkeeper.audit.recheck import Recheck, versions_in
from skillkeeper.audit.refuter import survivors
from skillkeeper.audit.target import Target
from skillkeeper.models.client import Models
from skillkeeper.skills.checks import SkillReport
from skillkeeper.state.audits import Audit, Lead
from skillkeeper.state.bank import Entry
from skillkeeper.state.findings import Finder, Finding, Harm, Passage, Proof, with_fixes

USUAL_PRIORITY = {"breaks": 8, "misleads": 6, "minor": 1}
"""Of a finding that no reviewer has rated."""
UNREVIEWED = "The audit stopped before a second model could review it."


def audit_without_model(
    target: Target, report: SkillReport, earlier: Audit | None, leads: Sequence[Lead]
) -> Audit:
    skill, against_packages = target.skill, package_findings(target, target.skill)
    report = (ignores := target.ignores_in(skill)).applied_to(report)
    fresh = [*check_findings(target, report.problems), *against_packages.findings]
    ignored = (
        *(Passage(file=each.file, line=each.line) for each in report.ignored if is_fault(each)),
        *(each.passage for each in against_packages.ignored),
    )
    blank = Audit(
        skill_id=target.skill_id,
        skill_digest=skill.digest,
        commit=target.commit,
        packages=versions_in(target),
    )
    recheck, earlier = Recheck(target, earlier or blank), earlier or blank
    wanted = (
        each
        for each in recheck.findings(fresh)
        if not _repeats_ignored(target, each, ignored)
        # While a package cannot be had, its earlier findings are carried over unchecked.
        and not (
            each.finder == "packages" and ignores.covers(each.rule, each.passage.file, each.passage.line)
        )
    )
    lacks = (f"`{each.name}` was not checked: it {each.why}." for each in target.environment.lacking)
    audit = blank.model_copy(
        update={
            "findings": _ranked(_vetted(target, each) for each in wanted),
            "ignored": ignored,
            "guards": recheck.guards,
            "packages": recheck.packages,
            "unchecked": tuple(dict.fromkeys((*lacks, *against_packages.unchecked))),
            "leads": earlier.leads,
            "given_up": earlier.given_up,
            "unusable_runs": earlier.unusable_runs,
        }
    )
    if earlier.skill_digest != skill.digest and not target.no_sandbox:
        audit = replacing(audit, proven_together(target, audit.findings))
    audit = _without_mended_gaps(target, audit)
    return with_leads(target, _having_read(target, audit, earlier.read), leads)


def with_leads(target: Target, audit: Audit, leads: Sequence[Lead]) -> Audit:
    """Until they are followed, leads are listed as suspicions."""
    waiting = (as_finding(each, target.skill) for each in leads if each.id not in audit.leads)
    kept = (each for each in audit.findings if each.finder not in ("drafter", "rollout"))
    return audit.model_copy(update={"findings": _ranked((*kept, *filter(None, waiting)))})


@dataclass(frozen=True)
class PendingAudit:
    """What a model has still to do for a skill."""

    sittings: Sequence[Sequence[FilePart]]
    leads: Sequence[Lead]

    @classmethod
    def of(
        cls, target: Target, audit: Audit, leads: Sequence[Lead], changed: Sequence[str], reads: bool
    ) -> "PendingAudit":
        waiting = [each for each in leads if each.id not in audit.leads and as_finding(each, target.skill)]
        unfixed = any(
            each.proof == "reproduced" and each.id not in audit.leads for each in _to_fix(target, audit)
        )
        sittings = sittings_for(parts_of(target.skill, changed), audit.read) if reads else []
        return cls(sittings or [[]] * bool(waiting or unfixed), waiting)


def audit_with_model(
    models: Models,
    target: Target,
    audit: Audit,
    agenda: PendingAudit,
    changes: Sequence[str],
    experience: Mapping[str, Entry],
    weight: float,
) -> Iterator[Audit]:
    """Yields the audit as it stands after each call, so that an outage or the budget loses nothing."""
    leads = agenda.leads
    for parts in agenda.sittings:
        known = [
            each
            for each in audit.findings
            if each.withheld != UNREVIEWED and each.finder not in ("drafter", "rollout")
        ]
        briefing = Briefing(parts, known, leads, changes, experience, weight)
        found: list[Finding] = []
        was_known = {each.id for each in known}
        for found in investigate(models, target, briefing):
            yield _with(
                target,
                audit,
                known,
                [each.withholding(UNREVIEWED) for each in found if each.id not in was_known],
            )
        followed = (*(each.id for each in leads), *(each.id for each in _to_fix(target, audit)))
        audit = _with(target, audit, known, survivors(models, target, found))
        audit = replacing(audit, proven_together(target, audit.findings)) if found else audit
        audit = _without_mended_gaps(target, audit)
        audit = audit.model_copy(update={"leads": tuple(dict.fromkeys((*audit.leads, *followed)))})
        yield (audit := _having_read(target, audit, (*audit.read, *(part.id for part in parts))))
        leads = ()


def replacing(audit: Audit, findings: Iterable[Finding]) -> Audit:
    by_id = {each.id: each for each in (*audit.findings, *findings)}
    return audit.model_copy(update={"findings": _ranked(by_id.values())})


def _with(target: Target, audit: Audit, known: Sequence[Finding], found: Sequence[Finding]) -> Audit:
    wanted = (_vetted(target, each) for each in found if not _repeats_ignored(target, each, audit.ignored))
    return replacing(audit.model_copy(update={"findings": tuple(known)}), wanted)


def _repeats_ignored(target: Target, finding: Finding, ignored: Sequence[Passage]) -> bool:
    """A model can find again what a rule found. Its finding names no rule, so its place and fix must tell."""
    passage = finding.passage
    lines = range(first := passage.line or 1, first + passage.text.count("\n") + 1)
    is_there = any(each.file == passage.file and each.line in lines for each in ignored)
    if finding.finder != "investigator" or not is_there:
        return False
    if finding.fix:
        return mends_what_is_ignored(target, finding.fix)
    return len(lines) == 1 and finding.proof != "quoted"  # no rule looks for contradictions


def _to_fix(target: Target, audit: Audit) -> list[Finding]:
    return [each for each in audit.findings if each.needs_fix and not target.fixes.is_refused(each)]


def _vetted(target: Target, finding: Finding) -> Finding:
    if target.unfixable:
        return finding.model_copy(update={"fix": None, "withheld": target.unfixable})
    is_mechanical = finding.fix is not None and not finding.fix.by_model  # a model's was vetted as it came
    objections = target.objections_to(finding) if is_mechanical else ""
    return (
        finding.model_copy(update={"fix": None, "withheld": f"Its fix is not allowed. {objections}"})
        if objections
        else finding
    )


def _without_mended_gaps(target: Target, audit: Audit) -> Audit:
    """What could not be checked is said of the skill with its fixes, which may let a script start."""
    wanted = (each for each in audit.findings if not target.fixes.is_refused(each))
    fixed, fixes = with_fixes(target.skill, wanted)
    if not (fixes and audit.unchecked):
        return audit
    before, after = (package_findings(target, each).unchecked for each in (target.skill, fixed))
    kept = (each for each in audit.unchecked if each in after or each not in before)
    return audit.model_copy(update={"unchecked": tuple(dict.fromkeys((*kept, *after)))})


def _having_read(target: Target, audit: Audit, read: Sequence[str]) -> Audit:
    if not read:
        return audit
    parts = parts_of(target.skill)
    unread = dict.fromkeys(part.file for part in parts if part.id not in read)
    data = never_read(target.skill)
    skipped = (
        [f"No model reads large data or built files, such as {data[0]} ({len(data)} here)."] if data else []
    )
    return audit.model_copy(
        update={
            "read": tuple(part.id for part in parts if part.id in read),
            "unread": tuple(unread),
            "unchecked": tuple(dict.fromkeys((*audit.unchecked, *skipped))),
        }
    )


def _ranked(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """The most pressing first. Many findings of one rule do not bury the others."""
    seen: Counter[str] = Counter()

    def rank(each: Finding) -> tuple[bool, int, int, int]:
        seen[each.rule] += bool(each.rule)
        harm, proof = get_args(Harm).index(each.harm), get_args(Proof).index(each.proof)
        return seen[each.rule] > 1, -(each.priority or USUAL_PRIORITY[each.harm]), harm, proof

    def order(each: Finding) -> tuple[object, ...]:
        """The investigator gives its own in order of importance."""
        place = (not each.fix, each.passage.file, each.passage.line or 0, each.id)
        return get_args(Finder).index(each.finder), () if each.finder == "investigator" else place

    return tuple(sorted(sorted(findings, key=order), key=rank))
