import sys

import click

from skillkeeper.cli.approvals import Approvals
from skillkeeper.cli.invocation import invocation, json_flag, show, show_json, skill_names
from skillkeeper.cli.publish import report_as_json, show_report


@click.command()
@skill_names
@click.option("--harder", is_flag=True, help="Add harder cases, also to a skill that has enough.")
@click.option("--pr", is_flag=True, help="Offer them in a pull request, and leave the working tree alone.")
@json_flag
def draft(skills: tuple[str, ...], harder: bool, pr: bool, as_json: bool) -> None:
    """Write the eval cases and trigger queries that skills lack."""
    from dataclasses import asdict

    from skillkeeper.cli.running import running, spend_of
    from skillkeeper.commands.draft import (
        draft_for_pull_requests,
        draft_into_working_tree,
        suggest_from_imports,
    )
    from skillkeeper.config import Config
    from skillkeeper.git.repository import Repository
    from skillkeeper.publish.connection import Connection

    called = invocation(as_json)
    repository = Repository(called.folder)
    config = Config.load(repository.root)
    names, results = called.skills(skills, repository.root), []
    approvals = Approvals(repository, config, called.json)
    with running(repository, config) as (project, workshop):
        connection = Connection(repository, config, project.state, pushes=True) if pr else None
        if connection:
            connection.home.require_head_on_base()
        else:
            suggest_from_imports(project, workshop, names)
        for each in (
            draft_for_pull_requests(project, workshop, names, harder, connection)
            if connection
            else draft_into_working_tree(project, workshop, names, harder)
        ):
            results.append(each)
            if not called.json:
                added = f"{each.cases} cases and {each.queries} trigger queries to read in evals/. "
                show(f"{each.name} ({each.path}): {added * bool(each.files)}{each.note}")
    if not pr:
        approvals.review()
    report = connection.publish(opens_dashboard=False) if connection else None
    if called.json:
        told = {"skills": [asdict(each) for each in results], "spend": spend_of(workshop), **approvals.told}
        show_json(told | (report_as_json(report) if report else {}))
    sys.exit(
        max(
            [
                approvals.status,
                show_report(report, called.json) if report else 0,
                *(each.exit_status for each in results),
            ]
        )
    )
