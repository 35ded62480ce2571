import sys
from datetime import UTC, datetime
from typing import TYPE_CHECKING

import click

from skillkeeper.cli.invocation import invocation, json_flag, show, show_json, skill_names
from skillkeeper.errors import UsageError

if TYPE_CHECKING:
    from skillkeeper.commands.eval import Evaluation


@click.command("eval")
@skill_names
@click.option("--against", metavar="REF", help="Compare with the skill at REF.")
@click.option("--held-out", is_flag=True, help="Run only the held-out cases.")
@click.option("--fresh", is_flag=True, help="Use no rollout or reply from the cache.")
@json_flag
def evaluate(
    skills: tuple[str, ...], against: str | None, held_out: bool, fresh: bool, as_json: bool
) -> None:
    """Run the working tree's skills on their cases."""
    from pydantic_core import to_jsonable_python

    from skillkeeper.cli.running import running, spend_of
    from skillkeeper.commands.eval import Evaluator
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
        if not (commit := repository.commit_of(against)):
            raise UsageError(
                f"`{against}` is not a commit here.", "Name a branch, tag or commit, or fetch it."
            )
        earlier = discover(CommitSnapshot(repository, commit, with_clones=True))
    with running(repository, config) as (_, workshop):
        evaluator = Evaluator(workshop, found, earlier, held_out, fresh=fresh)
        evaluator.require_models(folders)
        results = [evaluator.evaluate(folder) for folder in folders]
    if called.json:
        show_json({"skills": to_jsonable_python(results), "spend": spend_of(workshop)})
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
    rollouts = f"{result.rollouts} rollouts" if result.rollouts else ""
    if result.oldest:
        rollouts += (
            f" ({result.cached} from the cache, up to {_age(result.oldest)} old; --fresh runs them again)"
        )
    facts = [result.verdict, score, triggers, rollouts, result.note]
    show(f"{heading}: {', '.join(str(fact) for fact in facts if fact)}")
    if measured and measured.broken:
        show(f"  broken: {', '.join(measured.broken)}")
    for case in result.cases:
        label = f"unscored ({case.loss})" if case.loss else "unmet"
        for unmet in case.unmet:
            show(f"  {case.id} ({case.split}) {label}: {unmet}")
    if 0 < len(old := [case for case in result.cases if case.cached]) < len(result.cases):
        show(f"  from the cache: {', '.join(f'{case.id} ({_age(case.made_at)})' for case in old)}")
    listed = {case.id for case in result.cases}
    for lost in dict.fromkeys(each for each in result.lost if each.id not in listed):
        show(f"  {lost.id} ({lost.version} version) unscored ({lost.loss}): {lost.cause}")


def _age(made_at: datetime) -> str:
    seconds = (datetime.now(UTC) - made_at).total_seconds()
    units = (("day", 86_400), ("hour", 3600), ("minute", 60))
    name, count = next(
        ((name, round(seconds / size)) for name, size in units if seconds >= size), ("minute", 1)
    )
    return f"{count} {name}{'s' * (count > 1)}"
