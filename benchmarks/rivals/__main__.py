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

from ..search_worlds import WORLDS
from .arms import Bench
from .local_student import LocalStudent
from .loopback import serving
from .meter import Endpoint, Model, Slowed
from .options import (
    SCRIPTED,
    arm_options,
    arm_settings,
    installation,
    model_option,
    out_option,
    rival_options,
    task_options,
)
from .orchestration import comparison, timelines
from .plot import plot
from .race import WORLDS_RACED, raced, rows_of
from .records import Arm, Result
from .results import RESULTS_FILE, publish
from .scoring import Scorer, Seal
from .scripted import EDITS, Oracle, Script, Scripted, parcels
from .standings import Standings
from .student import UNLIMITED
from .tables import table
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
@rival_options
@click.option("--world", "names", multiple=True, default=WORLDS_RACED, type=click.Choice([*WORLDS]))
@click.option("--seed", "seeds", multiple=True, default=(0, 1, 2), type=click.IntRange(0))
@click.option("--latency", default=1.0, type=click.FloatRange(0.001), help="Seconds a call.")
def race(names: tuple[str, ...], seeds: tuple[int, ...], latency: float, **given: Any) -> None:
    """Time whole runs of Skillkeeper and SkillOpt on simulated skills with several gaps."""
    rows = []
    for name in names:
        races = [raced(name, seed, latency, given["out"], installation(given)) for seed in seeds]
        rows += rows_of(name, races)
    click.echo(f"Simulated, at {latency:g} s a call. It says nothing about the quality of edits.\n")
    click.echo(table(rows))


@main.command()
@click.option("--model", required=True, help="A hub id or folder. tasks/sizes.toml names each task's.")
@click.option("--memo", required=True, type=click.Path(path_type=Path), help="A folder for its replies.")
@click.option("--port", default=8398, type=click.IntRange(0, 65535))
def serve(model: str, memo: Path, port: int) -> None:
    """Serve the local student, for all arms."""
    from skillkeeper.models.local.loading import load_engine

    engine = load_engine(model)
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
@click.option("--half", is_flag=True, help="With half of the task's budget.")
@click.option("--latency", default=0.0, type=click.FloatRange(0), help="For a replay: seconds a call.")
def run(name: str, data: Path, student: str, optimiser: str, seeds: tuple[int, ...], **given: Any) -> None:
    """Run each arm that has no result yet."""
    task = Task(name, data)
    models = {"student": _model(student, task), "optimiser": _model(optimiser, task)}
    slowed = {role: Slowed(model, given["latency"]) for role, model in models.items()}
    bench = Bench(given["out"], installation(given), slowed, f"student {student}, optimiser {optimiser}")
    budget = task.sizes["budget"] // (2 if given["half"] else 1)
    for seed, settings in product(seeds, arm_settings(given)):
        Seal(given["out"], name).require_intact()
        arm = Arm(task=name, seed=seed, budget=budget, is_halved=given["half"], **settings)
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
@click.option("--publish", "publishes", is_flag=True, help="Also write the test gains to results.json.")
def score(name: str, data: Path, out: Path, student: str, split: str, publishes: bool) -> None:
    """Score the arms' skills on dev, or once on test."""
    task = Task(name, data)
    results = [Result.model_validate_json(file.read_bytes()) for file in sorted(out.glob(f"{name}.*.json"))]
    if len({each.checkpoints[0].text for each in results}) != 1:
        raise UsageError(
            f"{out} has no arm of {name}, or has arms with different starting skills.",
            "Give the folder of one comparison.",
        )
    if others := [each.models for each in results if not each.models.startswith(f"student {student},")]:
        raise UsageError(f"An arm ran with {others[0]}.", "Score the arms with the student that they had.")
    if publishes and (split != "test" or any(SCRIPTED in each.models for each in results)):
        raise click.UsageError("--publish is for real models and --split test.")
    if split == "test":
        Seal(out, name).open_for(results)
    scorer = _scorer(task, split, student, out)
    standings = Standings(results, lambda checkpoint: scorer.of(checkpoint).scores)
    click.echo(f"{name}, {split} split; student {student}\n\n{standings.tables()}")
    title = f"{name}: {split} score of each arm's final skill" + " (scripted)" * (student == SCRIPTED)
    drawn = plot(standings.points(), standings.start, task.sizes["budget"], title)
    (out / f"{name}-{split}.svg").write_text(drawn)
    if publishes:
        publish(standings, RESULTS_FILE)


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
