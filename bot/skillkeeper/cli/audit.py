import sys
from collections import Counter
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from skillkeeper.cli.faults import finding_as_json, gaps_as_json, show_finding, show_gaps
from skillkeeper.cli.invocation import invocation, json_flag, show, show_json, skill_names, tell
from skillkeeper.errors import SkillError

if TYPE_CHECKING:
    from skillkeeper.audit.auditees import AuditResult
    from skillkeeper.state.findings import Finding


@click.command()
@skill_names
@click.option("--keyless", is_flag=True, help="Use no model.")
@json_flag
def audit(skills: tuple[str, ...], keyless: bool, as_json: bool) -> None:
    """Find the faults of skills and try to prove each. Changes no file."""
    from skillkeeper.audit.auditees import auditees_among
    from skillkeeper.audit.auditor import ROLES
    from skillkeeper.audit.unrecorded import audit_unrecorded
    from skillkeeper.cli.running import running, spend_of
    from skillkeeper.config import Config
    from skillkeeper.git.repository import Repository
    from skillkeeper.git.snapshots import WorkingSnapshot
    from skillkeeper.skills.discovery import choose, discover

    called = invocation(as_json)
    repository = Repository(called.folder)
    config = Config.load(repository.root)
    chosen = choose(discover(WorkingSnapshot(repository)), called.skills(skills, repository.root), config)
    if not keyless:
        config.models.require_unless_keyless(*ROLES)
    with running(repository, config) as (project, workshop):
        auditees, unreadable = auditees_among(project, chosen)
        # Asked about one skill, it runs every proof again, as the skill's pull request says that it does.
        auditees = [replace(each, afresh=bool(skills) and len(chosen) == 1) for each in auditees]
        results = audit_unrecorded(project, workshop, auditees, keyless, {})
    if called.json:
        told = [*map(_as_json, results), *(_failure_as_json(*each) for each in unreadable.items())]
        show_json({"skills": told, "spend": spend_of(workshop)})
    else:
        _show(results, keyless)
    for path, error in unreadable.items():
        tell(f"error: {path} was not audited. {error}")
    is_faulty = any(each.proof == "reproduced" for result in results for each in result.audit.findings)
    errors = (*unreadable.values(), *(each.error for each in results if each.error))
    sys.exit(max([int(is_faulty), *(each.exit_status for each in errors)]))


def _listed(result: "AuditResult") -> list[tuple["Finding", bool]]:
    """In order of importance, each with whether its fix would be proposed."""
    fixed = result.fixed
    by_id = {each.id: (each, each in fixed.findings) for each in (*fixed.findings, *fixed.unfixed)}
    return [by_id[each.id] for each in result.audit.findings]


def _as_json(result: "AuditResult") -> dict[str, object]:
    from skillkeeper.audit.passages import diff_of

    skill, findings = result.target.skill, []
    for finding, is_proposed in _listed(result):
        fix = finding.fix if is_proposed else None
        told = fix and {"title": fix.title, "diff": diff_of(skill, fix), "sources": fix.sources}
        findings.append(finding_as_json(finding, is_proposed) | {"fix": told})
    gaps = gaps_as_json(result.audit, [result.note] * bool(result.note))
    return {"name": skill.name, "path": skill.path, "findings": findings, **gaps}


def _failure_as_json(path: str, error: SkillError) -> dict[str, object]:
    return {"name": path.rpartition("/")[2], "path": path, "findings": [], **gaps_as_json(None, [str(error)])}


def _show(results: list["AuditResult"], keyless: bool) -> None:
    proofs, fixes = Counter[str](), 0
    # Last on the screen is what matters most.
    for result in sorted(results, key=lambda each: sum(f.proof != "suspected" for f in each.audit.findings)):
        audit, skill = result.audit, result.target.skill
        if audit.findings or audit.unchecked or audit.unread or result.note:
            show(f"{skill.name} ({skill.path})")
            for finding, is_proposed in _listed(result):
                show_finding(finding, skill.path, is_proposed)
                proofs[finding.proof] += 1
                fixes += is_proposed
            show_gaps(audit, [result.note] * bool(result.note))
            show("")
    found = ", ".join(
        f"{proofs[each]} {each}" for each in ("reproduced", "quoted", "suspected") if proofs[each]
    )
    show(f"Audited {len(results)} skill{'s' * (len(results) != 1)}. Faults: {found or 'none found'}.")
    if fixes:
        command = "skillkeeper evolve" + " --keyless" * keyless
        show(f"{fixes} of them can be fixed: `{command}` puts each skill's fixes on a branch.")
