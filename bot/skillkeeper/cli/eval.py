import sys

import click

from skillkeeper.cli.invocation import invocation, json_flag, show, show_json, skill_names


@click.command("eval")
@skill_names
@click.option("--against", metavar="REF", help="Compare with the skill at REF.")
@click.option(
    "--baseline", is_flag=True, help="Also run without the skill, and compare score, tokens and steps."
)
@click.option("--held-out", is_flag=True, help="Run only the held-out cases.")
@click.option("--fresh", is_flag=True, help="Use no rollout or reply from the cache.")
@json_flag
def evaluate(
    skills: tuple[str, ...], against: str | None, baseline: bool, held_out: bool, fresh: bool, as_json: bool
) -> None:
    """Run the working tree's skills on their cases."""
    from pydantic_core import to_jsonable_python

    from skillkeeper.cli.eval_text import lines_of
    from skillkeeper.cli.running import running, spend_of
    from skillkeeper.commands.eval.evaluator import Evaluator
    from skillkeeper.commands.revisions import commit_named
    from skillkeeper.config import Config
    from skillkeeper.git.repository import Repository
    from skillkeeper.git.snapshots import CommitSnapshot, WorkingSnapshot
    from skillkeeper.git.walk import require_whole_history
    from skillkeeper.skills.discovery import choose, discover

    called = invocation(as_json)
    repository = Repository(called.folder)
    config = Config.load(repository.root)
    if held_out:
        require_whole_history(repository)
    found = discover(WorkingSnapshot(repository))
    folders, earlier = choose(found, called.skills(skills, repository.root), config), None
    if against is not None:
        earlier = discover(CommitSnapshot(repository, commit_named(repository, against), with_clones=True))
    with running(repository, config) as (_, workshop):
        evaluator = Evaluator(workshop, found, earlier, held_out, fresh=fresh, baseline=baseline)
        evaluator.require_models(folders)
        results = evaluator.evaluate_all(folders)
    if called.json:
        show_json({"skills": to_jsonable_python(results), "spend": spend_of(workshop)})
    else:
        for result in results:
            for line in lines_of(result, result.name):
                show(line)
            for other in result.other_students:
                for line in lines_of(other, f"{result.name} with {other.student}"):
                    show(line)
    sys.exit(max((result.exit_status for result in results), default=0))
