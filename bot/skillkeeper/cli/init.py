import click

from skillkeeper.cli.invocation import invocation, json_flag, show, show_json


@click.command()
@click.option("--action", metavar="OWNER/REPO@REF", help="Where the workflows find the Skillkeeper Action.")
@json_flag
def init(action: str | None, as_json: bool) -> None:
    """Add the configuration and workflows. Overwrites nothing."""
    from dataclasses import asdict

    from skillkeeper.commands.init import scaffold
    from skillkeeper.git.repository import Repository

    called = invocation(as_json)
    done = scaffold(Repository(called.folder), action)
    if called.json:
        show_json(asdict(done))
        return
    for path in done.written:
        show(f"wrote {path}")
    for path in done.kept:
        show(f"kept {path}, which was already there")
    if covered := done.coverage:
        cost = (
            f" A first turn for all costs about ${covered.usd_for_all:,.0f}."
            if covered.usd_for_all >= 1
            else ""
        )
        later = " Later runs go on to the others." if 0 < covered.per_run < covered.skills else ""
        work = _share(covered.per_run, covered.skills)
        if covered.audits_per_run is not None:
            work = f"an audit of {_share(covered.audits_per_run, covered.skills)}, or rollouts for {work}"
        show(f"\nOne run's budget covers {work}.{later}{cost}")
    if done.environments and (needed := str(done.environments)):
        show(f"\n{needed}")
    show("\nNext:")
    for number, step in enumerate(done.next_steps, 1):
        show(f"{number}. {step}")


def _share(part: int, whole: int) -> str:
    return "every skill" if part >= whole else f"about {part} of {whole} skills"
