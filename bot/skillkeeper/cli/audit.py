import sys
from collections import Counter, defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

import click

from skillkeeper.cli.annotations import plain_line
from skillkeeper.cli.faults import finding_as_json, gaps_as_json, gaps_of, place_of, show_finding
from skillkeeper.cli.invocation import invocation, json_flag, show, show_json, skill_names, tell
from skillkeeper.errors import SkillError
from skillkeeper.progress import counted

if TYPE_CHECKING:
    from skillkeeper.audit.auditees import AuditResult
    from skillkeeper.state.findings import Finding

GAPS_SHOWN = 10
"""A longer list would push the findings off the screen."""
_PROOFS = ("reproduced", "quoted", "suspected")


@click.command(epilog="\b\nExamples:\n  skillkeeper audit --keyless\n  skillkeeper audit pdf")
@skill_names
@click.option("--keyless", is_flag=True, help="Use no model, so it needs no key and costs nothing.")
@json_flag
def audit(skills: tuple[str, ...], keyless: bool, as_json: bool) -> None:
    """Find the faults of skills, and try to prove each. It changes no file.

    It runs `check`, and tries each skill's code against its packages in a sandbox. Without --keyless, a
    model also reads each skill. The exit status is 1 if a fault is reproduced. The baseline of `check`
    does not apply, so old problems are reported too.
    """
    from skillkeeper.audit.auditees import auditees_among
    from skillkeeper.audit.auditor import ROLES
    from skillkeeper.audit.unrecorded import audit_unrecorded
    from skillkeeper.cli.running import running, spend_of
    from skillkeeper.config import Config
    from skillkeeper.config.check import BASELINE_FILE
    from skillkeeper.git.repository import Repository
    from skillkeeper.git.snapshots import WorkingSnapshot
    from skillkeeper.project.priority import unmatched_priorities
    from skillkeeper.skills.checks.unmatched import unmatched_ignores
    from skillkeeper.skills.discovery import choose, discover

    called = invocation(as_json)
    repository = Repository(called.folder)
    config = Config.load(repository.root)
    found = discover(snapshot := WorkingSnapshot(repository))
    chosen = choose(found, called.skills(skills, repository.root), config)
    for warning in (*unmatched_priorities(found, config), *unmatched_ignores(snapshot, found, config)):
        tell(warning)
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
        if BASELINE_FILE in snapshot.modes and any(
            one.finder == "check" for each in results for one in each.audit.findings
        ):
            show(
                f"{BASELINE_FILE} applies only to `check` and `review`, so old problems are listed here too."
            )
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
    from skillkeeper.state.fixes import DECLINED

    listed = [(finding, is_proposed, each) for each in results for finding, is_proposed in _listed(each)]
    alike = defaultdict(list)
    for finding, is_proposed, result in sorted(listed, key=lambda each: _PROOFS.index(each[0].proof)):
        skill = result.target.skill
        alike[_cause(finding, skill.name), is_proposed].append((finding, skill.path))
    for (_, is_proposed), ((first, folder), *rest) in alike.items():
        others = [place_of(path, each.passage.file, each.passage.line) for each, path in rest]
        show_finding(first, folder, is_proposed, others=others)
        show("")
    _show_gaps(results)
    proofs = Counter[str](finding.proof for finding, _, _ in listed)
    found = ", ".join(f"{proofs[each]} {each}" for each in _PROOFS if proofs[each])
    partly = sum(bool(gaps_of(each.audit, [each.note] * bool(each.note))) for each in results)
    gaps = f" {counted(partly, 'skill')} could be checked only in part." * bool(partly)
    show(f"Audited {counted(len(results), 'skill')}. Faults: {found or 'none found'}.{gaps}")
    if fixes := sum(is_proposed for _, is_proposed, _ in listed):
        command = "skillkeeper evolve" + " --keyless" * keyless
        show(f"{fixes} of them can be fixed: `{command}` puts each skill's fixes on a branch.")
    if any(finding.withheld == DECLINED for finding, _, _ in listed):
        show("If a declined fault is no fault at all, ignore it. `skillkeeper check --help` says how.")
    if ignored := sum(len(each.audit.ignored) for each in results):
        show(f"Ignored {counted(ignored, 'finding')}, as skillkeeper.toml or a comment asks.")


def _cause(finding: "Finding", skill_name: str) -> tuple[object, ...]:
    """The same for findings that are one thing to put right. Copies of a skill have one name."""
    return finding.proof, finding.cause or (finding.fault, finding.package or skill_name)


def _show_gaps(results: list["AuditResult"]) -> None:
    """Each sentence once, with the skills that it is true of, and the remedy for absent packages once."""
    from skillkeeper.audit.packages.absent import REMEDY
    from skillkeeper.environments.wording import listed
    from skillkeeper.models.budget import without_shortfall

    told = [each.note if len(results) == 1 else without_shortfall(each.note) for each in results]
    names: dict[str, dict[str, None]] = defaultdict(dict)
    for each, note in zip(results, told, strict=True):
        for sentence in gaps_of(each.audit, [note] * bool(note)):
            names[sentence][each.target.skill.name] = None
    if not names:
        return
    show("Not checked:")
    notes = set(told)  # why a model stopped, which matters most
    ranked = sorted(names, key=lambda sentence: (sentence not in notes, -len(names[sentence])))
    shown = ranked if len(results) == 1 else ranked[:GAPS_SHOWN]
    for sentence in shown:
        show(plain_line(f"  {listed(list(names[sentence]))}: {sentence.removesuffix(f' {REMEDY}')}"))
    if more := len(names) - len(shown):
        show(f"  ... and {more} more, which --json shows, and so does an audit of one skill.")
    if any(sentence.endswith(REMEDY) for sentence in names):
        show(REMEDY)
    show("")
