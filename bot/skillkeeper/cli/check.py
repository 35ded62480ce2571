import json
import os
import posixpath
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from skillkeeper.cli.annotations import plain_json, plain_line
from skillkeeper.cli.invocation import invocation, json_flag, show, skill_names, tell
from skillkeeper.errors import UsageError
from skillkeeper.progress import counted

if TYPE_CHECKING:
    from skillkeeper.cli.findings import CheckResults
    from skillkeeper.config import Config
    from skillkeeper.git.repository import Repository
    from skillkeeper.git.snapshots import WorkingSnapshot
    from skillkeeper.skills.checks import SkillReport
    from skillkeeper.skills.checks.baseline import Baseline
    from skillkeeper.skills.checks.fixes import FileFix
    from skillkeeper.skills.discovery import SkillFolder

MOST_PROCESSES = 2
"""Each takes memory of its own."""
FIX_PASSES = 3
"""A repair may overlap another, or bring a further problem to light."""

_EXAMPLES = """\b
Examples:
  skillkeeper check
  skillkeeper check pdf --fix
  skillkeeper check --write-baseline
  skillkeeper check --sarif skillkeeper.sarif"""


@click.command(epilog=_EXAMPLES)
@skill_names
@click.option("--fix", is_flag=True, help="Repair what needs no judgement, in the working tree.")
@click.option("--all", "everything", is_flag=True, help="List every skill and every problem, ungrouped.")
@click.option(
    "--write-baseline",
    is_flag=True,
    help="Record today's problems in skillkeeper-baseline.json, so that `check` reports only new ones.",
)
@click.option("--prune-baseline", is_flag=True, help="Remove the problems that are gone from the baseline.")
@click.option("--no-baseline", is_flag=True, help="Report the problems in the baseline too.")
@click.option(
    "--sarif",
    type=click.Path(dir_okay=False, allow_dash=True),
    metavar="FILE",
    show_default="nowhere",
    help="Also write the problems as SARIF, for GitHub code scanning. With -, print only that.",
)
@json_flag
def check(
    skills: tuple[str, ...],
    fix: bool,
    everything: bool,
    write_baseline: bool,
    prune_baseline: bool,
    no_baseline: bool,
    sarif: str | None,
    as_json: bool,
) -> None:
    """Find the problems of each skill, such as dead links and scripts that do not parse.

    It needs no model and runs nothing from the repository. The exit status is 1 if there is an error.
    To ignore a rule once, put a comment above the line, in the file's own syntax:

    \b
        <!-- skillkeeper-disable-next-line dead-link -->
        # skillkeeper-disable-next-line undefined-name

    To ignore it everywhere, or under a path from the repository's root, use skillkeeper.toml:

    \b
        [check]
        ignore = ["length"]
        per_file_ignores = { "skills/old/scripts" = ["undefined-name"] }
    """
    from skillkeeper.cli.findings import print_findings
    from skillkeeper.cli.sarif import sarif_of
    from skillkeeper.config import Config
    from skillkeeper.git.repository import Repository
    from skillkeeper.skills.checks.baseline import Baseline

    called = invocation(as_json)
    if write_baseline + prune_baseline + no_baseline > 1:
        raise UsageError(
            "--write-baseline, --prune-baseline and --no-baseline exclude each other.", "Give one of them."
        )
    if sarif == "-" and called.json:
        raise UsageError("--json and `--sarif -` would both print.", "Give --sarif the name of a file.")
    repository = Repository(called.folder)
    config, names = Config.load(repository.root), called.skills(skills, repository.root)
    baseline = Baseline(skills={}) if no_baseline else Baseline.load(repository.root)
    results, snapshot, chosen = _checked(repository, config, names, fix)
    # What the baseline has for the skills that were not named stays as it is.
    judged = {each.path for each in results.everything} | (set() if names else set(baseline.skills))
    if write_baseline or prune_baseline:
        baseline = _rewritten(baseline, judged, results.everything, snapshot, takes_new=write_baseline)
        _save(baseline, repository.root)
    reports, strays = (
        [baseline.applied_to(each, snapshot) for each in some] for some in (results.reports, results.strays)
    )
    fixable = len(_fixes(snapshot, chosen, reports))
    results = replace(results, reports=reports, strays=strays, fixable=fixable, listed=baseline.count(judged))
    if sarif == "-":
        show(plain_json(json.dumps(sarif_of(results.everything, snapshot), indent=2)))
    else:
        print_findings(results, called.json, everything)
        if sarif:
            (called.folder / sarif).write_text(json.dumps(sarif_of(results.everything, snapshot), indent=2))
    sys.exit(int(results.errors > 0))


def _checked(
    repository: "Repository", config: "Config", names: Sequence[str], fix: bool
) -> tuple["CheckResults", "WorkingSnapshot", list["SkillFolder"]]:
    """What is left after any repairs, with the files and the skills as they then are."""
    from skillkeeper.cli.findings import CheckResults, problem_line
    from skillkeeper.git.snapshots import WorkingSnapshot
    from skillkeeper.skills.checks import check_skills, without_ignored
    from skillkeeper.skills.checks.strays import miscased_skill_files
    from skillkeeper.skills.checks.unmatched import unmatched_ignores
    from skillkeeper.skills.discovery import choose, discover, included
    from skillkeeper.skills.layout import prefix_of

    found = discover(snapshot := WorkingSnapshot(repository, filters=False))
    for warning in unmatched_ignores(snapshot, found, config):
        tell(plain_line(warning))
    below = tuple(prefix_of(posixpath.normpath(name)) for name in names) if names and found else ("",)
    strays = [each for each in miscased_skill_files(snapshot, found, config) if each.path.startswith(below)]
    for stray in () if found else strays:
        tell(plain_line(problem_line(stray.problems[0], stray.path)))
    paths, fixed = {each.path for each in choose(found, names, config)}, list["FileFix"]()
    # Forking is safe only on Linux.
    processes = min(len(os.sched_getaffinity(0)), MOST_PROCESSES) if sys.platform == "linux" else 1
    for passes_left in range(FIX_PASSES * fix, -1, -1):
        chosen = [each for each in found if each.path in paths]
        reports = check_skills(chosen, included(found, config), processes)
        reports = [without_ignored(each, snapshot, config.check) for each in reports]
        if not passes_left or not (pending := _fixes(snapshot, chosen, reports)):
            break
        fixed += [_applied(each, snapshot, repository.root) for each in pending]
        found = discover(snapshot := WorkingSnapshot(repository, filters=False))
    strays = [without_ignored(each, snapshot, config.check) for each in strays]
    return CheckResults(reports, strays, fixed), snapshot, chosen


def _rewritten(
    old: "Baseline",
    folders: Iterable[str],
    reports: Sequence["SkillReport"],
    snapshot: "WorkingSnapshot",
    takes_new: bool,
) -> "Baseline":
    if not takes_new:
        reports = [replace(each, found=old.applied_to(each, snapshot).baselined) for each in reports]
    if any(problem.rule == "secret" for report in reports for problem in report.found):
        tell("warning: the baseline hides what looks like a key. See it with --no-baseline, and revoke it.")
    return old.without(folders).plus(reports, snapshot)


def _save(baseline: "Baseline", root: Path) -> None:
    from skillkeeper.config.check import BASELINE_FILE

    baseline.save(root)
    tell(f"{BASELINE_FILE} now lists {counted(baseline.count(baseline.skills), 'problem')}. Commit it.")
    tell("It applies to `check` and `review`. `audit` and `evolve` still report and fix old problems.")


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
    if fix.after != fix.before:
        snapshot.replace(fix.path, fix.after)
    if fix.is_made_executable and (target := snapshot.target(fix.path)):
        mode = (root / target).stat().st_mode
        (root / target).chmod(mode | (mode & 0o444) >> 2)  # for whoever may read it
    tell(plain_line(f"Fixed {fix.path} ({', '.join(fix.rules)})."))
    return fix
