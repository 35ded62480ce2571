import click

from skillkeeper.cli.invocation import invocation, json_flag, show, show_json


@click.command()
@click.option("--markdown", is_flag=True, help="Print it as the dashboard issue has it.")
@json_flag
def status(markdown: bool, as_json: bool) -> None:
    """Show each skill's score, last outcome, attention and spend."""
    from skillkeeper.config import Config
    from skillkeeper.git.repository import Repository
    from skillkeeper.publish.dashboard import dashboard_text, monthly_spend
    from skillkeeper.publish.faults import faults_as_text
    from skillkeeper.publish.standings import standings
    from skillkeeper.rounds.places import places_by_id
    from skillkeeper.state.store import State

    called = invocation(as_json)
    repository = Repository(called.folder)
    config = Config.load(repository.root)
    state = State(repository, config.forge.remote)
    rows = standings(
        state, {skill_id: place.listed for skill_id, place in places_by_id(repository, config).items()}
    )
    if called.json:
        show_json({"skills": [row.as_json() for row in rows], "usd_by_month": monthly_spend(state)})
    elif markdown:
        show(dashboard_text(rows, state, {}, []))
    else:
        for row in rows:
            score = "no score" if row.score is None else f"{row.score:.0%}"
            show(f"{row.name} ({row.path}): {score}, attention {row.attention:.2f}, ${row.usd:.2f} spent")
            show(f"  {row.ending.replace('_', ' ')}. {row.reason} {row.remedy}".rstrip())
            if (lines := list(faults_as_text(row.fixed))) and row.is_stale:
                show("  It has changed since its audit, so these lines may have moved.")
            for line in lines:
                show(f"  {line}")
        for month, usd in monthly_spend(state).items():
            show(f"Spent in {month}: ${usd:.2f}")
