import sys

import click

from skillkeeper.cli.annotations import plain_line
from skillkeeper.cli.invocation import invocation, json_flag, show, show_json, skill_names

EXAMPLES = """\b
Examples:
  skillkeeper eval uptime-report
  skillkeeper eval uptime-report --against main
  skillkeeper eval --baseline --show 20"""


@click.command("eval", epilog=EXAMPLES)
@skill_names
@click.option(
    "--against",
    metavar="REF",
    show_default="no comparison",
    help="Compare with the skill at this commit or branch, and show the cases fixed and broken.",
)
@click.option(
    "--baseline", is_flag=True, help="Also run without the skill, and compare score, tokens and steps."
)
@click.option("--held-out", is_flag=True, help="Run only the held-out cases, which no edit is written from.")
@click.option("--fresh", is_flag=True, help="Run every case again, even if its result is in the cache.")
@click.option(
    "--show",
    "most",
    type=click.IntRange(min=0),
    default=5,
    metavar="N",
    help="Explain this many of each skill's cases. The rest are explained in a file.",
)
@json_flag
def evaluate(
    skills: tuple[str, ...],
    against: str | None,
    baseline: bool,
    held_out: bool,
    fresh: bool,
    most: int,
    as_json: bool,
) -> None:
    """Run skills on their cases, and show why any case fails.

    The skills are taken from the working tree, uncommitted changes included. For a case that fails, it
    shows the task, the agent's answer, what each check expected and found, and the path of a transcript.
    """
    from pydantic_core import to_jsonable_python

    from skillkeeper.cli.eval_text import lines_of
    from skillkeeper.cli.running import running, spend_of
    from skillkeeper.commands.eval.evaluator import Evaluator
    from skillkeeper.commands.revisions import commit_named
    from skillkeeper.config import Config
    from skillkeeper.git.repository import Repository
    from skillkeeper.git.snapshots import CommitSnapshot, WorkingSnapshot
    from skillkeeper.git.walk import require_whole_history
    from skillkeeper.redaction import redacted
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
    with running(repository, config) as (project, workshop):
        evaluator = Evaluator(
            project, workshop, found, earlier, held_out, fresh=fresh, baseline=baseline, root=repository.root
        )
        evaluator.require_models(folders)
        results = evaluator.evaluate_all(folders)
    if called.json:
        show_json({"skills": to_jsonable_python(results), "spend": spend_of(workshop)})
    else:
        for result in results:
            lines = list(lines_of(result, result.name, most))
            for other in result.other_students:
                lines += lines_of(other, f"{result.name} with {other.student}", most)
            for line in lines:
                show(plain_line(redacted(line)))
    sys.exit(max((result.exit_status for result in results), default=0))
