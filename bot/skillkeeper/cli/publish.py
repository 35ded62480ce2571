import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from skillkeeper.cli.invocation import invocation, json_flag, show, show_json, tell

if TYPE_CHECKING:
    from skillkeeper.publish.publisher import Report

WAITING_SHOWN = 5


@click.command(epilog="\b\nExamples:\n  skillkeeper publish\n  skillkeeper publish results/")
@click.argument("results", type=click.Path(path_type=Path), required=False, metavar="[DIR]")
@click.option("--check", is_flag=True, help="Only check that records can be pushed, by pushing one commit.")
@click.option(
    "--idle",
    is_flag=True,
    help="With --check: nothing is about to be spent, so push only if there is something new.",
)
@json_flag
def publish(results: Path | None, check: bool, idle: bool, as_json: bool) -> None:
    """Bring pull requests and the dashboard up to date.

    It pushes the branches and records of earlier runs, and answers maintainers' comments. It needs
    GITHUB_TOKEN, and calls no model.

    DIR holds what `evolve --results` or `review --results` wrote on another machine.
    """
    from skillkeeper.config import Config
    from skillkeeper.git.repository import Repository
    from skillkeeper.publish.connection import Connection
    from skillkeeper.publish.publisher import Report
    from skillkeeper.publish.reserving import has_news, reserve
    from skillkeeper.publish.results import take_in
    from skillkeeper.state.journal import Journal
    from skillkeeper.state.store import State

    if idle and not check:
        raise click.UsageError("--idle goes with --check.")
    called = invocation(as_json)
    repository = Repository(called.folder)
    config = Config.load(repository.root)
    state = State(repository, config.forge.remote)
    connection = Connection(repository, config, state)
    Journal(repository, state).record()
    refused = take_in(called.folder / results, state) if results else []
    if idle and not has_news(connection):
        tell("Nothing would be spent, so nothing was pushed.")
    elif check:
        reserve(connection)
        state.probe(connection.home.remote)
        tell("Records can be written and pushed.")
    report = Report() if check else connection.publish(opens_dashboard=True)
    report.problems |= {str(error): error for error in refused}
    if called.json:
        show_json(report_as_json(report))
    sys.exit(show_report(report, quietly=called.json))


def report_as_json(report: "Report") -> dict[str, object]:
    return {
        "pull_requests": [vars(each) for each in report.pull_requests.values()],
        "dashboard": report.dashboard,
        "problems": [str(error) for error in report.problems.values()],
    }


def show_report(report: "Report", quietly: bool) -> int:
    """Returns the exit status."""
    listed = [] if quietly else list(report.pull_requests.values())
    more = [each for each in listed if each.status == "waiting"][WAITING_SHOWN:]
    for each in (each for each in listed if each not in more):
        status = each.status + " (closed by Skillkeeper)" * (each.status == "withdrawn")
        where = f"{each.url} (from the branch {each.branch})" if each.url else each.branch
        show(f"pull request {status}: {where}")
    if more:
        show(f"And {len(more)} more will wait for room. `max_open` under [forge] sets the limit.")
    if report.dashboard and not quietly:
        show(f"dashboard: {report.dashboard}")
    for error in report.problems.values():
        tell(f"error: {error}")
    return max((error.exit_status for error in report.problems.values()), default=0)
