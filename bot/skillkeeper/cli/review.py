import sys
from pathlib import Path

import click

from skillkeeper.cli.invocation import COUNT, invocation, json_flag, results_option, show, show_json, tell
from skillkeeper.errors import UsageError

_SEVERITIES = {"reproduced": "error", "quoted": "warning", "suspected": "notice"}


@click.command()
@click.argument("base")
@click.option(
    "--pull", type=COUNT, metavar="N", help="The pull request's number, for `publish` to comment on."
)
@click.option("--head", metavar="SHA", help="Its last commit, when HEAD is a merge of it.")
@click.option("--keyless", is_flag=True, help="Only check: run nothing and call no model, as for a fork.")
@results_option
@json_flag
def review(
    base: str, pull: int | None, head: str | None, keyless: bool, results: Path | None, as_json: bool
) -> None:
    """Check, audit and measure the skills changed since BASE."""
    from skillkeeper.cli.annotations import annotation, annotation_at
    from skillkeeper.cli.running import running
    from skillkeeper.commands.eval import Evaluator
    from skillkeeper.commands.review import assessment_of, changed_since, checkout_of, faults_brought_in
    from skillkeeper.config import Config
    from skillkeeper.git.repository import Repository
    from skillkeeper.git.snapshots import CommitSnapshot
    from skillkeeper.publish.site import Site
    from skillkeeper.skills.checks import check_skills
    from skillkeeper.skills.discovery import discover, included
    from skillkeeper.state.assessment import Assessment

    called = invocation(as_json)
    repository = Repository(called.folder)
    # For the history, and the month's spend.
    site = Site.connect(repository, Config().forge, base=None) if pull else None
    if not (commit := repository.commit_of(base)):
        raise UsageError(f"`{base}` is not a commit here.", "Name a branch, tag or commit, or fetch it.")
    if site:
        site.remote.fetch_lfs_objects(commit)
    found, earlier = (discover(CommitSnapshot(repository, each)) for each in (repository.head(), commit))
    with checkout_of(repository, commit) as root:
        config = Config.load(root)
        changed = changed_since(repository, commit, included(found, config))
        reports = check_skills(changed, included(found, config))
        for report in () if called.json else reports:
            for problem in report.problems:
                show(annotation(problem, report.path))
        with running(repository, config, results and called.folder / results, agent_root=root) as (
            project,
            workshop,
        ):
            if site:
                project.state.bound_for(site.remote, pushes=False)
            audited = (
                faults_brought_in(project, workshop, changed, earlier)
                if config.stages.audit and not keyless
                else {}
            )
            evaluator = Evaluator(workshop, found, earlier, cases_from_earlier=True)
            measured = [None if keyless else evaluator.evaluate(folder) for folder in changed]
            skills = tuple(
                map(assessment_of, reports, measured, (audited.get(each.path) for each in changed))
            )
            if pull and skills:
                assessment = Assessment(
                    pull=pull, head=repository.commit_of(head or "HEAD") or "0", skills=skills
                )
                project.state.add(f"Record an assessment of pull request {pull}", assessment)
    if not skills:
        tell(f"No commit since {base} changes a skill. `eval --against` measures uncommitted changes.")
    for skill in skills:
        counts = f"errors: {skill.errors}, warnings: {skill.warnings}"
        tell(f"{skill.path}: {counts}; {skill.verdict or 'not run'}. {skill.note}")
        for finding in () if called.json else skill.findings:
            path, severity = (
                f"{skill.path}/{finding.passage.file}".removeprefix("./"),
                _SEVERITIES[finding.proof],
            )
            show(annotation_at(path, finding.passage.line, severity, finding.proof, finding.fault))
    for path, result in audited.items():
        if result.note:
            tell(f"{path}: {result.note}")
    if called.json:
        show_json({"skills": [skill.model_dump(mode="json") for skill in skills]})
    sys.exit(
        max(
            [
                *(int(skill.errors > 0) for skill in skills),
                *(int(each.proof == "reproduced") for skill in skills for each in skill.findings),
                *(each.error.exit_status for each in audited.values() if each.error),
                *(each.exit_status for each in measured if each),
                0,
            ]
        )
    )
