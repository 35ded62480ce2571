import sys
from typing import TYPE_CHECKING

import click

from skillkeeper.cli.invocation import invocation, json_flag, show, show_json, skill_names
from skillkeeper.errors import UsageError

if TYPE_CHECKING:
    from skillkeeper.rounds.evaluation import Evaluation


@click.command("eval")
@skill_names
@click.option("--against", metavar="REF", help="Compare with the skill at REF.")
@click.option("--held-out", is_flag=True, help="Run only the held-out cases.")
@json_flag
def evaluate(skills: tuple[str, ...], against: str | None, held_out: bool, as_json: bool) -> None:
    """Run the working tree's skills on their cases."""
    from pydantic_core import to_jsonable_python

    from skillkeeper.cli.running import running, spend_of
    from skillkeeper.config import Config
    from skillkeeper.git.repository import Repository
    from skillkeeper.git.snapshots import CommitSnapshot, WorkingSnapshot
    from skillkeeper.rounds.evaluation import Evaluator
    from skillkeeper.skills.discovery import choose, discover

    called = invocation(as_json)
    repository = Repository(called.folder)
    config = Config.load(repository.root)
    found = discover(WorkingSnapshot(repository))
    folders, earlier = choose(found, called.skills(skills, repository.root), config), None
    if against is not None:
        if not (commit := repository.commit_of(against)):
            raise UsageError(
                f"`{against}` is not a commit here.", "Name a branch, tag or commit, or fetch it."
            )
        earlier = discover(CommitSnapshot(repository, commit))
    with running(repository, config) as run:
        evaluator = Evaluator(run, found, earlier, held_out)
        evaluator.require_models(folders)
        results = [evaluator.evaluate(folder) for folder in folders]
    if called.json:
        show_json({"skills": to_jsonable_python(results), "spend": spend_of(run)})
    else:
        for result in results:
            _show(result, result.name)
            for other in result.other_students:
                _show(other, f"{result.name} with {other.student}")
    sys.exit(max((result.exit_status for result in results), default=0))


def _show(result: "Evaluation", heading: str) -> None:
    measured, score = result.measurement, "" if result.score is None else f"{result.score:.0%}"
    if measured and measured.interval:
        low, high = (f"{100 * bound:+.0f}" for bound in measured.interval)
        score = f"{measured.before:.0%} -> {measured.after:.0%} (95% interval {low} to {high} points)"
    triggers = "" if result.trigger_score is None else f"trigger queries {result.trigger_score:.0%}"
    facts = [result.verdict, score, triggers, result.rollouts and f"{result.rollouts} rollouts", result.note]
    show(f"{heading}: {', '.join(str(fact) for fact in facts if fact)}")
    if measured and measured.broken:
        show(f"  broken: {', '.join(measured.broken)}")
    for case in result.cases:
        for unmet in case.unmet:
            show(f"  {case.id} ({case.split}) {'unscored' if case.score is None else 'unmet'}: {unmet}")
