import click

from skillkeeper.cli.evolve import evolve
from skillkeeper.cli.invocation import Invocation, invocation, json_flag, tell

DEMO_SKILL = "due-dates"


@click.command()
@json_flag
def demo(as_json: bool) -> None:
    """Evolve a template skill with a local model and no key."""
    from skillkeeper.commands.demo import copy_template

    folder = copy_template()
    tell(f"Running `skillkeeper -C {folder} evolve {DEMO_SKILL}`. The first run downloads 3.5 GB of models.")
    context = click.get_current_context()
    context.obj = Invocation(folder, invocation(as_json).json)
    context.invoke(evolve, skills=(DEMO_SKILL,))
