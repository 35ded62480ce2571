from contextlib import suppress
from typing import TYPE_CHECKING

import click

from skillkeeper.cli.faults import finding_as_json
from skillkeeper.cli.invocation import invocation, json_flag, show, show_json, skill_names
from skillkeeper.errors import SkillkeeperError

if TYPE_CHECKING:
    from skillkeeper.publish.standings import Standing


@click.command(epilog="\b\nExamples:\n  skillkeeper status\n  skillkeeper status pdf-forms")
@skill_names
@click.option("--all", "in_full", is_flag=True, help="List every skill and finding, however many there are.")
@click.option("--markdown", is_flag=True, help="Print it as the dashboard issue has it.")
@json_flag
def status(skills: tuple[str, ...], in_full: bool, markdown: bool, as_json: bool) -> None:
    """Show any run under way, and what each skill needs from you.

    Proposals to review come first, then questions, faults without a fix, and skills that are held up, each
    with what to do next. The results are those of the last `evolve`. Name skills to see only those, with
    their proofs, or one skill to read its proposal too. It calls no model and fetches nothing.
    """
    from skillkeeper.cli.proposal import show_waiting
    from skillkeeper.cli.status_text import show_runs, show_skills
    from skillkeeper.config import Config
    from skillkeeper.git.repository import Repository
    from skillkeeper.project.places import places_by_id
    from skillkeeper.publish.spending import monthly_spend, unreported_usd
    from skillkeeper.publish.standings import standings
    from skillkeeper.state.journal import Journal
    from skillkeeper.state.reservations import workflows_under_way
    from skillkeeper.state.runs import live_runs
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
    places = places_by_id(repository, config, called.skills(skills, repository.root))
    rows = standings(state, {skill_id: place.listed for skill_id, place in places.items()})
    local, elsewhere = live_runs(repository), workflows_under_way(state)
    if called.json:
        show_json(
            {
                "skills": [standing_as_json(row) for row in rows],
                "usd_by_month": months,
                "usd_reserved": reserved,
                "runs": [each.model_dump(mode="json") for each in local],
                "workflow_runs": [each.model_dump(mode="json") for each in elsewhere],
            }
        )
    elif markdown:
        from skillkeeper.publish.dashboard import dashboard_text  # it loads the GitHub library

        show(dashboard_text(rows, state, {}, []))
    else:
        show_runs(local, elsewhere)
        if skills and len(rows) == 1 and rows[0].branches:
            show_waiting(state, rows[0].id, places[rows[0].id])
        uncommitted = {skill_id for skill_id, place in places.items() if place.has_uncommitted_changes}
        show_skills(rows, in_full or bool(skills), uncommitted)
        for month, usd in months.items():
            show(f"Spent in {month}: ${usd:.2f}")
        if reserved:
            show(f"Set aside for jobs that have not reported, and counted this month: ${reserved:.2f}")


def standing_as_json(row: "Standing") -> dict[str, object]:
    fixed, audit = row.fixed, row.fixed.audit
    return {
        **{key: value for key, value in vars(row).items() if key != "fixed"},
        "at": row.at and row.at.isoformat(),
        "needs": row.needs or None,
        "fixes": [
            finding_as_json(each, is_proposed=True) | {"title": each.fix.title}
            for each in fixed.findings
            if each.fix
        ],
        "unfixed": [finding_as_json(each, is_proposed=False) for each in fixed.unfixed],
        "unread": audit.unread if audit else (),
        "unchecked": audit.unchecked if audit else (),
    }
