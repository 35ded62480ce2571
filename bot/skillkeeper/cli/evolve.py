import shlex
import sys
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING

import click

from skillkeeper.cli.faults import finding_as_json, gaps_as_json, show_finding, show_gaps
from skillkeeper.cli.invocation import (
    COUNT,
    invocation,
    json_flag,
    results_option,
    show,
    show_json,
    skill_names,
)
from skillkeeper.cli.publish import report_as_json, show_report

if TYPE_CHECKING:
    from skillkeeper.evolve.outcome import Outcome
    from skillkeeper.publish.publisher import Report


@click.command()
@skill_names
@click.option(
    "--rounds", type=COUNT, default=1, metavar="N", help="Rounds for each skill since it last changed."
)
@click.option("--pr", is_flag=True, help="Push the branches and open pull requests.")
@click.option("--keyless", is_flag=True, help="Propose only the fixes that need no model.")
@click.option("--shorten", is_flag=True, help="Propose cuts that are measurably no worse.")
@click.option(
    "--shard", metavar="I/N", default="1/1", help="Take part I of N of the skills and of the budget."
)
@click.option("--requested", is_flag=True, help="Only skills with an unanswered `/skillkeeper` command.")
@click.option("--dry-run", is_flag=True, help="Say what would run and what it would cost. Calls no model.")
@results_option
@json_flag
def evolve(
    skills: tuple[str, ...],
    rounds: int,
    pr: bool,
    keyless: bool,
    shorten: bool,
    shard: str,
    requested: bool,
    dry_run: bool,
    results: Path | None,
    as_json: bool,
) -> None:
    """Improve skills, with a branch for each one's proven changes."""
    from skillkeeper.cli.running import running, spend_of
    from skillkeeper.config import Config
    from skillkeeper.evolve import improve
    from skillkeeper.evolve.options import Options, Shard
    from skillkeeper.git.repository import Repository
    from skillkeeper.publish.connection import Connection

    if keyless and shorten:
        raise click.UsageError("--shorten needs a model, so it cannot go with --keyless.")
    called = invocation(as_json)
    repository = Repository(called.folder)
    config = Config.load(repository.root)
    names = called.skills(skills, repository.root)
    options = Options(names, Shard.parse(shard), rounds, shorten, keyless, requested, dry_run)
    outcomes: list[Outcome] = []

    def tell(outcome: "Outcome") -> None:
        outcomes.append(outcome)
        if not called.json:
            _show(outcome)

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
        improve.evolve(project, workshop, options, connection, tell)
    # Only now is the spend recorded, and it must be pushed too.
    report = connection.publish(opens_dashboard=False) if connection and pushes else None
    if dry_run and not called.json:
        _show_forecast(outcomes)
    if called.json:
        told = [_as_json(outcome, report) for outcome in sorted(outcomes, key=lambda outcome: outcome.path)]
        show_json({"skills": told, "spend": spend_of(workshop), **(report_as_json(report) if report else {})})
    sys.exit(
        max([show_report(report, called.json) if report else 0, *(each.exit_status for each in outcomes)])
    )


def _show(outcome: "Outcome") -> None:
    from skillkeeper.publish.body import unfolded_part

    for harm in outcome.plan.harms if outcome.plan else ():
        show(f"warning: {outcome.name}: {harm}")
    if outcome.plan and not outcome.unchanged:
        show(f"{outcome.plan.diff}\n# {outcome.plan.title}\n\n{unfolded_part(outcome.plan.body)}\n")
    ending = outcome.ending.replace("_", " ") + " (nothing has changed since)" * outcome.unchanged
    show(f"{outcome.name} ({outcome.path}): {ending}. {outcome.reason} {outcome.remedy}".rstrip())
    if outcome.plan:
        show(f"  branch: {outcome.plan.branch}")
        decline = f"skillkeeper decline {shlex.quote(outcome.path)}"
        show(f"  Merge it, or turn it down with `{decline}`. `skillkeeper report` has the evidence.")
    for finding in outcome.fixed.unfixed if outcome.fixed else ():
        show_finding(finding, outcome.path, is_proposed=False, with_evidence=False)
    show_gaps(outcome.fixed.audit if outcome.fixed else None, outcome.notes)


def _show_forecast(outcomes: "list[Outcome]") -> None:
    from skillkeeper.models.budget import Usage

    started = [each.forecast for each in outcomes if each.forecast and each.ending == "would_run"]
    total = reduce(Usage.plus, started, Usage())
    prices = " at list prices" * bool(total.usd)
    show(f"A run would start {len(started)} of {len(outcomes)} skills: about {total}{prices}.")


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
