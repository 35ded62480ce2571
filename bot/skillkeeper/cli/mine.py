import sys

import click

from skillkeeper.cli.invocation import COUNT, invocation, json_flag, show, show_json

EXAMPLES = """\b
Examples:
  skillkeeper mine --dry-run
  skillkeeper mine anthropics/skills --limit 50
"""


@click.command(epilog=EXAMPLES)
@click.argument("sources", nargs=-1, metavar="[SOURCE]...")
@click.option("--limit", type=COUNT, metavar="N", show_default="all", help="Read at most N updates.")
@click.option(
    "--skills",
    type=COUNT,
    default=5,
    metavar="N",
    help="From another repository, take the N skills that are most like yours.",
)
@click.option("--dry-run", is_flag=True, help="Only say what it would cost.")
@json_flag
def mine(sources: tuple[str, ...], limit: int | None, skills: int, dry_run: bool, as_json: bool) -> None:
    """Have a model turn the past changes of skills into advice for later edits.

    The advice is kept in the experience bank, which `bank` shows. A SOURCE is a folder, a git URL,
    `OWNER/REPO[/PATH]` or `clawhub:SLUG`. With none, it reads this repository.
    """
    from skillkeeper.cli.running import running, spend_of
    from skillkeeper.commands.mine import plan_mining
    from skillkeeper.config import Config
    from skillkeeper.experience.mining import Miner
    from skillkeeper.experience.sources.opening import open_source
    from skillkeeper.git.repository import Repository

    called = invocation(as_json)
    repository = Repository(called.folder)
    config = Config.load(repository.root)
    config.models.of("writer")  # better to miss it now than after a long fetch
    opened = [open_source(each, called.folder, repository) for each in sources or [str(repository.root)]]
    with running(repository, config) as (project, workshop):
        miner = Miner(workshop.models, project.bank, workshop.say)
        plan = plan_mining(project, miner, opened, limit, skills)
        if dry_run:
            estimate = {
                "updates": len(plan.changes),
                "left": plan.left,
                "estimate": plan.estimate.model_dump(),
            }
            show_json(estimate) if called.json else show(f"It would distil {plan}.")
            return
        mined = miner.mine(plan)
    if called.json:
        show_json({**vars(mined), "left": plan.left, "spend": spend_of(workshop)})
    else:
        held = ", ".join(f"{count} {level}s" for level, count in mined.entries.items()) or "nothing yet"
        show(f"Distilled {mined.updates} updates into {mined.events} events. The bank holds {held}.")
        if mined.unusable_replies:
            show(
                f"{mined.unusable_replies} calls gave replies that were malformed, refused or cut off. "
                "For cut-offs, raise the writer's `max_tokens` or lower its `reasoning_effort`; "
                "otherwise try a stronger writer."
            )
    sys.exit(3 if mined.unusable_replies else 0)
