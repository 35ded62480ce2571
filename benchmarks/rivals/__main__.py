"""python -m benchmarks.rivals COMMAND --help"""

import json
import sys
import threading
from itertools import product
from pathlib import Path
from statistics import mean
from typing import Any

import click

from skillkeeper.errors import SkillkeeperError, UsageError
from skillkeeper.skills.layout import SKILL_FILE

from .arms import Bench
from .local_student import LocalStudent
from .loopback import serving
from .meter import Endpoint, Model
from .options import SCRIPTED, arm_options, arm_settings, installation, model_option, out_option, task_options
from .orchestration import comparison, timelines
from .plot import plot
from .records import Arm, Result
from .scoring import Scorer, Seal
from .scripted import EDITS, Oracle, Script, Scripted, parcels
from .shared_replies import SharedReplies
from .standings import Standings
from .student import UNLIMITED
from .tasks.splits import SEED, split_ids
from .tasks.task import Task


@click.group()
def main() -> None:
    """Skillkeeper, SkillOpt and GEPA on the same work."""


@main.command()
@arm_options
@click.option("--cases", "sizes", multiple=True, default=(30, 300), type=click.IntRange(12, 2000))
@click.option("--edit", default="helpful", type=click.Choice([*EDITS]), help="What every optimiser writes.")
@click.option("--latency", default=1.0, type=click.FloatRange(0.001), help="Seconds a call.")
@click.option("--timeline", is_flag=True, help="Also show where each arm's time went.")
def orchestration(sizes: tuple[int, ...], edit: str, latency: float, timeline: bool, **given: Any) -> None:
    """Time one round of each tool against scripted models."""
    models = Scripted(Script(EDITS[edit]), latency).for_both_roles
    bench = Bench(given["out"], installation(given), models, f"scripted, {latency:g} s a call")
    one_round = {"budget": UNLIMITED, "stops_after_a_round": True}
    results = [
        bench.result_of(Arm(task=f"{size}-{edit}", **one_round, **settings), parcels(size))
        for size in sizes
        for settings in arm_settings(given)
    ]
    click.echo(f"Simulated: {bench.source}. It says nothing about the quality of edits.\n")
    click.echo("\n".join([comparison(results), *timelines(results if timeline else [])]))


@main.command()
@click.option("--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct", help="A hub id or folder.")
@click.option("--memo", required=True, type=click.Path(path_type=Path), help="A folder for its replies.")
@click.option("--port", default=8398, type=click.IntRange(0, 65535))
@click.option(
    "--store-gb", default=9, type=click.IntRange(1), help="For keys and values: 3 for each arm at once."
)
def serve(model: str, memo: Path, port: int, store_gb: int) -> None:
    """Serve the local student, for all arms."""
    from skillkeeper.models.local.engine import load_engine

    engine = load_engine(model, store_gb * 2**30)
    with serving(LocalStudent(model, engine.complete, memo).respond, port) as url:
        click.echo(f"{model} is at {url}/v1")
        threading.Event().wait()


@main.command()
@task_options
def split(name: str, data: Path) -> None:
    """Write a task's split.json."""
    task = Task(name, data)
    ids = split_ids(task.material.questions, task.sizes["splits"], SEED)
    task.split_file.write_text(json.dumps(ids, indent=0) + "\n")


@main.command()
@task_options
@out_option
@model_option("student")
@click.option("--every", default=1, type=click.IntRange(1), help="Take only every nth case.")
def pilot(name: str, data: Path, out: Path, student: str, every: int) -> None:
    """Score the starting skill on dev."""
    scorer = _scorer(Task(name, data), "dev", student, out, every)
    scored = scorer.of_files({SKILL_FILE: scorer.suite.files[SKILL_FILE].decode()})
    count = len(scored.scores)
    cost = f"{scored.tokens / count:.0f} tokens and {scored.wall_s / count:.1f} s"
    click.echo(f"{name}: {mean(scored.scores):.0%} of {count} dev cases; {cost} a rollout")


@main.command()
@task_options
@arm_options
@model_option("student")
@model_option("optimiser")
@click.option("--seed", "seeds", multiple=True, default=(0,), type=click.IntRange(0))
@click.option("--first-proposal", is_flag=True, help="For ablations: take our first edit, ungated.")
def run(name: str, data: Path, student: str, optimiser: str, seeds: tuple[int, ...], **given: Any) -> None:
    """Run each arm that has no result yet."""
    task = Task(name, data)
    if given["first_proposal"] and given["tools"] != ("skillkeeper",):
        raise click.UsageError("--first-proposal goes with --tool skillkeeper.")
    for seed, settings in product(seeds, arm_settings(given)):
        Seal(given["out"], name).require_intact()
        models = {"student": _model(student, task), "optimiser": _model(optimiser, task)}
        if given["first_proposal"]:
            models["optimiser"] = SharedReplies(models["optimiser"], given["out"] / f"replies-{seed}")
        bench = Bench(given["out"], installation(given), models, f"student {student}, optimiser {optimiser}")
        arm = Arm(
            task=name, seed=seed, budget=task.sizes["budget"], is_ungated=given["first_proposal"], **settings
        )
        result = bench.result_of(arm, task.suite())
        spent = f"{result.tokens:,} tokens" + " (the whole budget)" * result.ran_out
        click.echo(
            f"{result.arm.name}: {len(result.checkpoints) - 1} changes, {spent}, {result.wall_s:.0f} s"
        )


@main.command()
@task_options
@out_option
@model_option("student")
@click.option("--split", default="dev", type=click.Choice(["dev", "test"]))
@click.option("--plot/--no-plot", "draws", default=True, help="A plot needs the skills along the way scored.")
def score(name: str, data: Path, out: Path, student: str, split: str, draws: bool) -> None:
    """Score the arms' skills on dev, or once on test."""
    results = [Result.model_validate_json(file.read_bytes()) for file in sorted(out.glob(f"{name}.*.json"))]
    if len({(r.models, r.arm.budget, r.arm.is_ungated, r.checkpoints[0].text) for r in results}) != 1:
        raise UsageError(
            f"{out} has no arm of {name}, or has arms with different models, budgets or starting skills.",
            "Give the folder of one comparison.",
        )
    if not results[0].models.startswith(f"student {student},"):
        raise UsageError(f"These arms ran with {results[0].models}.", "Score them with the same student.")
    if split == "test":
        Seal(out, name).open_for(results)
    scorer = _scorer(Task(name, data), split, student, out)
    standings = Standings(results, lambda checkpoint: scorer.of(checkpoint).scores)
    click.echo(f"{name}, {split} split; {results[0].models}\n\n{standings.tables()}")
    if draws:
        title = f"{name}: {split} score of the best skill so far" + " (scripted)" * (
            SCRIPTED in results[0].models
        )
        (out / f"{name}-{split}.svg").write_text(plot(standings.curves(), results[0].arm.budget, title))


def _model(given: str, task: Task) -> Model:
    if given != SCRIPTED:
        return Endpoint(given)
    return Scripted(Oracle({each.text: each.answer for each in task.material.questions}), 0.001)


def _scorer(task: Task, split: str, student: str, out: Path, every: int = 1) -> Scorer:
    folder = out / "scores" / (SCRIPTED if student == SCRIPTED else "served") / f"{task.name}-{split}"
    return Scorer(task.suite({split: "held-out"}, every), _model(student, task), folder)


if __name__ == "__main__":
    try:
        main()
    except SkillkeeperError as error:
        click.echo(str(error), err=True)
        sys.exit(error.exit_status)
