import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from skillkeeper.cli.faults import finding_as_json, gaps_as_json
from skillkeeper.cli.invocation import (
    COUNT,
    budget_option,
    invocation,
    json_flag,
    results_option,
    show_json,
    skill_names,
)
from skillkeeper.cli.publish import report_as_json, show_report

if TYPE_CHECKING:
    from skillkeeper.evolve.outcome import Outcome
    from skillkeeper.publish.publisher import Report

EXAMPLES = """\b
Examples:
  skillkeeper evolve --keyless        # only the fixes that need no model
  skillkeeper evolve --dry-run        # what a run would do and cost
  skillkeeper evolve pdf --budget 5   # one skill, for at most $5
  skillkeeper evolve --pr             # every skill, with pull requests
"""


@click.command(epilog=EXAMPLES)
@skill_names
@click.option("--keyless", is_flag=True, help="Propose only the fixes that need no model.")
@click.option("--dry-run", is_flag=True, help="Say what it would do and cost. Needs no key; changes nothing.")
@budget_option
@click.option("--pr", is_flag=True, help="Push the branches and open pull requests.")
@click.option(
    "--rounds",
    type=COUNT,
    default=1,
    metavar="N",
    help="Attempts at an edit for each skill, counting those of earlier runs since it last changed.",
)
@click.option("--shorten", is_flag=True, help="Propose cuts that leave the skill measurably no worse.")
@click.option("--all", "in_full", is_flag=True, help="Print each skill in full, however many there are.")
@click.option(
    "--shard", metavar="I/N", default="1/1", help="Take part I of N of the skills and of the budget."
)
@click.option("--requested", is_flag=True, help="Take only skills with an unanswered `/skillkeeper` comment.")
@results_option
@json_flag
def evolve(
    skills: tuple[str, ...],
    keyless: bool,
    dry_run: bool,
    budget: float | None,
    pr: bool,
    rounds: int,
    shorten: bool,
    in_full: bool,
    shard: str,
    requested: bool,
    results: Path | None,
    as_json: bool,
) -> None:
    """Fix and improve skills, with a branch for each one's proven changes.

    It audits each skill and fixes its faults, then runs its cases and looks for an edit that passes more of
    them. It works from the last commit, leaves your files alone, and pushes nothing without --pr.
    """
    from skillkeeper.cli.outcomes import show_outcomes, show_preview
    from skillkeeper.cli.running import running, spend_of
    from skillkeeper.config import Config
    from skillkeeper.evolve import improve
    from skillkeeper.evolve.dry_run import preview_of
    from skillkeeper.evolve.options import Options, Shard
    from skillkeeper.git.repository import Repository
    from skillkeeper.publish.connection import Connection

    if keyless and shorten:
        raise click.UsageError("--shorten needs a model, so it cannot go with --keyless.")
    called = invocation(as_json)
    repository = Repository(called.folder)
    config = Config.load(repository.root).with_budget(budget)
    names = called.skills(skills, repository.root)
    options = Options(names, Shard.parse(shard), rounds, shorten, keyless, requested, dry_run)
    outcomes, preview = list["Outcome"](), None
    try:
        with running(
            repository,
            config,
            results and called.folder / results,
            shards=options.shard.of,
            most_rollouts=config.budget.rollouts,
        ) as (project, workshop):
            connects, pushes = pr or results or requested, pr and not dry_run
            connection = Connection(repository, config, project.state, pushes) if connects else None
            if connection:
                connection.home.require_head_on_base()
            if dry_run:
                preview = preview_of(project, workshop, options, connection)
                outcomes += preview.outcomes
            else:
                improve.evolve(project, workshop, options, connection, outcomes.append)
    except BaseException:  # a run that is stopped still shows the skills that it finished
        with suppress(OSError):  # the terminal may be gone
            show_outcomes([] if called.json else outcomes, in_full)
        raise
    if not called.json and not dry_run:
        show_outcomes(outcomes, in_full)
    # Only now is the spend recorded, and it must be pushed too.
    report = connection.publish(opens_dashboard=False) if connection and pushes else None
    if called.json:
        told = [_as_json(outcome, report) for outcome in sorted(outcomes, key=lambda outcome: outcome.path)]
        extra = (
            {"workload": preview.workload.model_dump()}
            if preview
            else report_as_json(report)
            if report
            else {}
        )
        show_json({"skills": told, "spend": spend_of(workshop), **extra})
    elif preview:
        show_preview(preview, in_full, is_whole=not names and options.shard.of == 1)
    sys.exit(
        max([show_report(report, called.json) if report else 0, *(each.exit_status for each in outcomes)])
    )


def _as_json(outcome: "Outcome", report: "Report | None") -> dict[str, object]:
    plan, fixed = outcome.plan, outcome.fixed
    published = report.pull_requests.get(plan.branch) if report and plan else None
    return {
        **{key: getattr(outcome, key) for key in ("name", "path", "ending", "reason", "remedy", "unchanged")},
        **{key: plan and getattr(plan, key) for key in ("branch", "commit", "title", "body", "diff")},
        "draft": bool(plan and plan.harms),
        "fixes": [finding_as_json(each, True) for each in fixed.findings] if fixed else [],
        "unfixed": [finding_as_json(each, False) for each in fixed.unfixed] if fixed else [],
        **gaps_as_json(fixed.audit if fixed else None, outcome.notes),
        "forecast": outcome.forecast and outcome.forecast.model_dump(),
        "pull_request": published and vars(published),
        "rounds": [each.model_dump(mode="json") for each in outcome.rounds],
    }
