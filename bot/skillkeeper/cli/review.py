import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from skillkeeper.cli.invocation import COUNT, invocation, json_flag, results_option, show, show_json, tell

if TYPE_CHECKING:
    from skillkeeper.commands.review import Reviewed

_SEVERITIES = {"reproduced": "error", "quoted": "warning", "suspected": "notice"}


@click.command(epilog="\b\nExamples:\n  skillkeeper review main\n  skillkeeper review origin/main --keyless")
@click.argument("base")
@click.option(
    "--pull",
    type=COUNT,
    metavar="N",
    show_default="no comment",
    help="The pull request's number, for `publish` to comment on.",
)
@click.option(
    "--head",
    metavar="SHA",
    show_default="HEAD",
    help="The pull request's last commit, if HEAD is a merge of it.",
)
@click.option("--keyless", is_flag=True, help="Only check: run nothing and call no model, as for a fork.")
@results_option
@json_flag
def review(
    base: str, pull: int | None, head: str | None, keyless: bool, results: Path | None, as_json: bool
) -> None:
    """Check, audit and measure the skills changed since BASE.

    BASE is a branch or a commit. Each skill that a later commit changes is checked for faults, and
    run on BASE's cases before and after the change. The config comes from BASE too. The exit status
    is 1 if a skill has errors or got worse.
    """
    from skillkeeper.cli.annotations import annotation
    from skillkeeper.cli.running import running
    from skillkeeper.commands.review import PullChanges, checkout_of, record_assessment, review_changes
    from skillkeeper.commands.revisions import commit_named
    from skillkeeper.config import Config
    from skillkeeper.git.repository import Repository
    from skillkeeper.publish.site import Site
    from skillkeeper.skills.checks.baseline import Baseline

    called = invocation(as_json)
    repository, results = Repository(called.folder), results and called.folder / results
    # For the history, and the month's spend.
    site = Site.connect(repository, Config().forge, base=None) if pull else None
    commit = commit_named(repository, base)
    if site:
        site.remote.fetch_lfs_objects(commit)
    with checkout_of(repository, commit) as root:
        changes = PullChanges.since(repository, commit, config := Config.load(root), Baseline.load(root))
        for report in () if called.json else changes.reports:
            for problem in report.problems:
                show(annotation(problem, report.path))
        with running(repository, config, results, agent_root=root) as (project, workshop):
            if site:
                project.state.bound_for(site.remote, pushes=False)
            reviewed = review_changes(project, workshop, changes, keyless)
            if pull and reviewed:
                record_assessment(project.state, pull, repository.commit_of(head or "HEAD"), reviewed)
    if not reviewed:
        tell(f"No commit since {base} changes a skill. `eval --against` measures uncommitted changes.")
    for each in reviewed:
        _show(each, annotates=not called.json)
    if called.json:
        show_json({"skills": [each.assessment.model_dump(mode="json") for each in reviewed]})
    sys.exit(max((each.exit_status for each in reviewed), default=0))


def _show(reviewed: "Reviewed", annotates: bool) -> None:
    from skillkeeper.cli.annotations import annotation_at

    skill = reviewed.assessment
    counts = f"errors: {skill.errors}, warnings: {skill.warnings}"
    counts += f", ignored or in the baseline: {skill.ignored}" * bool(skill.ignored)
    passes = f" ({skill.measurement.passes})" if skill.measurement and skill.measurement.passes else ""
    tell(f"{skill.path}: {counts}; {skill.verdict or 'not run'}{passes}. {skill.note}")
    for finding in skill.findings if annotates else ():
        path, severity = f"{skill.path}/{finding.passage.file}".removeprefix("./"), _SEVERITIES[finding.proof]
        show(annotation_at(path, finding.passage.line, severity, finding.proof, finding.fault))
    if reviewed.audit and reviewed.audit.note:
        tell(f"{skill.path}: {reviewed.audit.note}")
