import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from skillkeeper.cli.invocation import invocation, json_flag, skill_names, tell

if TYPE_CHECKING:
    from skillkeeper.git.snapshots import WorkingSnapshot
    from skillkeeper.skills.checks import SkillReport
    from skillkeeper.skills.checks.fixes import FileFix
    from skillkeeper.skills.discovery import SkillFolder

MOST_PROCESSES = 2
"""Each takes memory of its own."""
FIX_PASSES = 3
"""A repair may overlap another, or bring a further problem to light."""


@click.command()
@skill_names
@click.option("--fix", is_flag=True, help="Repair what needs no judgement, in the working tree.")
@click.option("--all", "everything", is_flag=True, help="Print every warning, and each copy's problems.")
@json_flag
def check(skills: tuple[str, ...], fix: bool, everything: bool, as_json: bool) -> None:
    """Find every skill and its problems. Needs no model."""
    from skillkeeper.cli.annotations import plain_line
    from skillkeeper.cli.findings import CheckResults, print_findings, problem_line
    from skillkeeper.config import Config
    from skillkeeper.git.repository import Repository
    from skillkeeper.git.snapshots import WorkingSnapshot
    from skillkeeper.skills.checks import check_skills
    from skillkeeper.skills.checks.strays import miscased_skill_files
    from skillkeeper.skills.discovery import choose, discover, included

    called = invocation(as_json)
    repository = Repository(called.folder)
    config, snapshot = Config.load(repository.root), WorkingSnapshot(repository, filters=False)
    found = discover(snapshot)
    strays = [] if skills and found else list(miscased_skill_files(snapshot, found, config))
    for stray in () if found else strays:
        tell(plain_line(problem_line(stray, ".")))
    chosen = choose(found, called.skills(skills, repository.root), config)
    # Forking is safe only on Linux.
    processes = min(len(os.sched_getaffinity(0)), MOST_PROCESSES) if sys.platform == "linux" else 1
    reports = check_skills(chosen, included(found, config), processes)
    fixes, paths = _fixes(snapshot, chosen, reports), {each.path for each in chosen}
    if fix:
        pending, fixes = fixes, []
        for _ in range(FIX_PASSES):
            if not pending:
                break
            fixes += [_applied(each, snapshot, repository.root) for each in pending]
            found = discover(snapshot := WorkingSnapshot(repository, filters=False))
            chosen = [each for each in found if each.path in paths]
            reports = check_skills(chosen, included(found, config), processes)
            pending = _fixes(snapshot, chosen, reports)
    findings = CheckResults(reports, strays, fixes, applied=fix)
    print_findings(findings, called.json, everything)
    sys.exit(int(findings.errors > 0))


def _fixes(
    snapshot: "WorkingSnapshot", chosen: Sequence["SkillFolder"], reports: Sequence["SkillReport"]
) -> list["FileFix"]:
    """One for each real file, and none for what is built from another: the next build would undo it."""
    from skillkeeper.history.generated import says_generated, template_of
    from skillkeeper.skills.checks.fixes import planned_fixes

    by_target: dict[str, FileFix] = {}
    for folder, report in zip(chosen, reports, strict=True):
        for fix in planned_fixes(snapshot, folder, report.problems):
            target = snapshot.target(fix.path) or fix.path
            is_built = template_of(target, snapshot.modes) or says_generated(fix.before)
            if not is_built and (target == fix.path or target not in by_target):
                by_target[target] = fix
    return list(by_target.values())


def _applied(fix: "FileFix", snapshot: "WorkingSnapshot", root: Path) -> "FileFix":
    from skillkeeper.cli.annotations import plain_line

    if fix.after != fix.before:
        snapshot.replace(fix.path, fix.after)
    if fix.is_made_executable and (target := snapshot.target(fix.path)):
        mode = (root / target).stat().st_mode
        (root / target).chmod(mode | (mode & 0o444) >> 2)  # for whoever may read it
    tell(plain_line(f"Fixed {fix.path} ({', '.join(fix.rules)})."))
    return fix
