import sys
from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from skillkeeper.cli.annotations import plain_line
from skillkeeper.cli.approvals import Approvals
from skillkeeper.cli.invocation import budget_option, invocation, json_flag, show, show_json, skill_names
from skillkeeper.cli.publish import report_as_json, show_report

if TYPE_CHECKING:
    from skillkeeper.commands.draft import Drafted
    from skillkeeper.project.project import Project

EXAMPLES = """\b
Examples:
  skillkeeper draft --dry-run
  skillkeeper draft pdf --budget 3
"""


@click.command(epilog=EXAMPLES)
@skill_names
@click.option("--dry-run", is_flag=True, help="Say what it would do and cost. Needs no key; changes nothing.")
@budget_option
@click.option("--harder", is_flag=True, help="Add harder cases, also to a skill that has enough.")
@click.option("--pr", is_flag=True, help="Offer them in a pull request, and leave the working tree alone.")
@json_flag
def draft(
    skills: tuple[str, ...], dry_run: bool, budget: float | None, harder: bool, pr: bool, as_json: bool
) -> None:
    """Have a model write the test cases that skills lack.

    They go into each skill's evals/ folder, for you to read and commit. So do trigger queries: requests that
    should, or should not, make an agent load the skill.
    """
    from pydantic_core import to_jsonable_python

    from skillkeeper.cli.running import running, spend_of
    from skillkeeper.commands.draft import (
        DraftOptions,
        draft_for_pull_requests,
        draft_into_working_tree,
        suggest_from_imports,
    )
    from skillkeeper.config import Config
    from skillkeeper.git.repository import Repository
    from skillkeeper.publish.connection import Connection

    called = invocation(as_json)
    repository = Repository(called.folder)
    config = Config.load(repository.root).with_budget(budget)
    options, results = DraftOptions(called.skills(skills, repository.root), harder, dry_run), []
    approvals = Approvals(repository, config, called.json)
    with running(repository, config) as (project, workshop):
        connection = Connection(repository, config, project.state, pushes=not dry_run) if pr else None
        if connection:
            connection.home.require_head_on_base()
        elif not dry_run:
            suggest_from_imports(project, workshop, options.names)
        for each in (
            draft_for_pull_requests(project, workshop, options, connection)
            if connection
            else draft_into_working_tree(project, workshop, options)
        ):
            results.append(each)
            if not called.json and not dry_run and not each.over_budget:
                _show(each)
    told = {"skills": to_jsonable_python(results), "spend": spend_of(workshop)}
    if dry_run:
        _show_preview(project, results, told | approvals.told if called.json else None, is_whole=not skills)
        sys.exit(max((each.exit_status for each in results), default=0))
    if not called.json:
        _show_unreached([each for each in results if each.over_budget])
    if not pr:
        approvals.review()
    report = connection.publish(opens_dashboard=False) if connection else None
    if called.json:
        show_json(told | approvals.told | (report_as_json(report) if report else {}))
    published = show_report(report, called.json) if report else 0
    sys.exit(max([approvals.status, published, *(each.exit_status for each in results)]))


def _show(told: "Drafted") -> None:
    added = f"{told.cases} cases and {told.queries} trigger queries to read in evals/. "
    show(f"{told.name} ({told.path}): {added * bool(told.files)}{told.note}")


def _show_unreached(unreached: Sequence["Drafted"]) -> None:
    from skillkeeper.environments.wording import listed

    if unreached:
        _show(unreached[0])
    if others := [each.name for each in unreached[1:]]:
        show(plain_line(f"Nor did the budget reach {listed(others)}."))


def _show_preview(
    project: "Project", results: Sequence["Drafted"], as_json: dict[str, object] | None, is_whole: bool
) -> None:
    from skillkeeper.cli.outcomes import show_totals
    from skillkeeper.environments.wording import listed
    from skillkeeper.evolve.workload import workload_of
    from skillkeeper.state.spend import usd_this_month

    costs = [each.forecast for each in results if each.forecast]
    workload = workload_of(project.config.budget, (), costs, usd_this_month(project.state))
    if as_json:
        show_json(as_json | {"workload": workload.model_dump()})
        return
    taken, by_note = [each for each in results if each.would_run], defaultdict(list)
    for each in results:
        if not each.would_run:
            by_note[each.note].append(each.name)
    for note, names in by_note.items():
        show(plain_line(f"{listed(names)}: {note}"))
    for each in taken:
        _show(each)
    show_totals(
        len(taken), len(results), [each.forecast for each in taken if each.forecast], workload, is_whole
    )
