from contextlib import suppress
from typing import TYPE_CHECKING

import click

from skillkeeper.cli.faults import finding_as_json, show_finding, show_gaps
from skillkeeper.cli.invocation import invocation, json_flag, show, show_json
from skillkeeper.errors import SkillkeeperError

if TYPE_CHECKING:
    from skillkeeper.publish.standings import Standing


@click.command()
@click.option("--markdown", is_flag=True, help="Print it as the dashboard issue has it.")
@json_flag
def status(markdown: bool, as_json: bool) -> None:
    """Show each skill's score, last outcome, attention and spend."""
    from skillkeeper.config import Config
    from skillkeeper.git.repository import Repository
    from skillkeeper.project.places import places_by_id
    from skillkeeper.publish.dashboard import dashboard_text, monthly_spend, unreported_usd
    from skillkeeper.publish.standings import standings
    from skillkeeper.state.journal import Journal
    from skillkeeper.state.store import State

    called = invocation(as_json)
    repository = Repository(called.folder)
    config = Config.load(repository.root)
    state = State(repository, config.forge.remote)
    journal = Journal(repository, state)
    with suppress(SkillkeeperError, OSError):  # what cannot be committed here is still counted
        journal.record()
    months = monthly_spend(state, journal.of_other_runs())
    reserved = unreported_usd(state)
    rows = standings(
        state, {skill_id: place.listed for skill_id, place in places_by_id(repository, config).items()}
    )
    if called.json:
        show_json(
            {
                "skills": [standing_as_json(row) for row in rows],
                "usd_by_month": months,
                "usd_reserved": reserved,
            }
        )
    elif markdown:
        show(dashboard_text(rows, state, {}, []))
    else:
        for row in rows:
            score = "no score" if row.score is None else f"{row.score:.0%} on {row.scored_on}"
            show(f"{row.name} ({row.path}): {score}, attention {row.attention:.2f}, ${row.usd:.2f} spent")
            show(f"  {row.ending.replace('_', ' ')}. {row.reason} {row.remedy}".rstrip())
            for line in filter(None, (*row.cautions, row.search)):
                show(f"  {line}")
            _show_faults(row)
        for month, usd in months.items():
            show(f"Spent in {month}: ${usd:.2f}")
        if reserved:
            show(f"Set aside for jobs that have not reported, and counted this month: ${reserved:.2f}")


def standing_as_json(row: "Standing") -> dict[str, object]:
    fixed, audit = row.fixed, row.fixed.audit
    return {
        **{key: value for key, value in vars(row).items() if key != "fixed"},
        "fixes": [
            finding_as_json(each, is_proposed=True) | {"title": each.fix.title}
            for each in fixed.findings
            if each.fix
        ],
        "unfixed": [finding_as_json(each, is_proposed=False) for each in fixed.unfixed],
        "unread": audit.unread if audit else (),
        "unchecked": audit.unchecked if audit else (),
    }


def _show_faults(row: "Standing") -> None:
    findings = (*row.fixed.findings, *row.fixed.unfixed)
    if findings and row.is_stale:
        show("  It has changed since its audit, so these lines may have moved.")
    for each in findings:
        show_finding(each, row.path, is_proposed=each in row.fixed.findings, with_evidence=False)
    show_gaps(row.fixed.audit, ())
