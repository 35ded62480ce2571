"""python -m benchmarks.next_fix COMMAND --help"""

import json
import sys
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

import click

from rivals.tables import table as markdown
from skillkeeper.cli.invocation import show, tell
from skillkeeper.errors import SkillkeeperError

from . import matching, verifying
from .arms import PROMPT_CHARACTERS, Arms
from .dataset import HALVES, KINDS, MODEL_KINDS, Line, choose, read_lines, repositories_in
from .figures import explanation, figures
from .lanes import Lane, assign, lanes_needed, work
from .options import cache_option, data_argument, lane_option, out_option, step_options
from .records import ARMS, Results


@click.group()
def main() -> None:
    """Replays maintainers' fixes. A step that is run again does only what failed or is not done."""


@main.command()
@data_argument
def split(data: Path) -> None:
    """List the lines of each half, and the lanes that it needs."""
    for half in (*HALVES, "both"):
        lines = choose(read_lines(data), KINDS, half)
        show(f"{half}: {lanes_needed(choose(lines, MODEL_KINDS, half))} lanes")
        for kind in KINDS if half in HALVES else ():
            show(f"  {kind}: {','.join(str(line.number) for line in lines if line.kind == kind)}")


@main.command()
@step_options
@cache_option
def keyless(**given: Any) -> None:
    """Run `check` and `audit --keyless` on kinds a to d."""
    _run_arms(["keyless"], lanes=[()], **given)


@main.command()
@step_options
@cache_option
@lane_option("WRITER_URL,REVIEWER_URL")
def audit(**given: Any) -> None:
    """Run `audit` on kinds b to d, with the bank."""
    _run_arms(["audit"], **given)


@main.command()
@step_options
@cache_option
@lane_option("WRITER_URL,REVIEWER_URL")
def bank(**given: Any) -> None:
    """Run `audit` with the bank and without it. Each lane serves both arms, on different skills."""
    _run_arms(("audit", "no-bank"), **given)


@main.command()
@step_options
@lane_option("URL")
def prompt(**given: Any) -> None:
    """Ask for a review in one request, on kinds b to d."""
    _run_arms(["prompt"], cache=None, **given)


@main.command()
@step_options
@lane_option("URL")
def match(lanes: Sequence[Lane], at_once: int, **given: Any) -> None:
    """Have a separate model match findings to the maintainers' faults."""
    requests = matching.unmatched(_chosen(KINDS, given), given["clones"], given["results"])

    def job(lane: Lane, items: Sequence[matching.Item]) -> bool:
        label = "; ".join(item.line.label for item in items)
        return _attempt(label, partial(matching.match, lane[0], items, given["results"]))

    _finish(work({lane: requests[place :: len(lanes)] for place, lane in enumerate(lanes)}, job, at_once))


@main.command()
@step_options
@lane_option("URL")
def verify(lanes: Sequence[Lane], at_once: int, **given: Any) -> None:
    """Have a separate model check the first five findings of `audit` and `prompt`, and every fix."""
    clones, results = given["clones"], given["results"]

    def size(line: Line) -> int:
        return sum(map(len, verifying.unverified(line, results)))

    def job(lane: Lane, line: Line) -> bool:
        return _attempt(line.label, partial(verifying.verify, lane[0], line, clones, results))

    _finish(work(assign([*filter(size, _chosen(MODEL_KINDS, given))], lanes, size), job, at_once))


@main.command()
@data_argument
@out_option
@click.option("--half", type=click.Choice([*HALVES, "both"]), help="All three when unset.")
@click.option("--explain", is_flag=True, help="Show that half's faults, false findings and wrong fixes.")
@click.option("--json", "as_json", is_flag=True)
def table(data: Path, results: Results, half: str | None, explain: bool, as_json: bool) -> None:
    """Print the figures."""
    if explain and (as_json or not half):
        raise click.UsageError("--explain needs --half, and does not go with --json.")
    lines, halves = read_lines(data), [half] if half else [*HALVES, "both"]
    tables = {each: figures(choose(lines, KINDS, each), results) for each in halves}
    if as_json:
        return show(json.dumps(tables))
    show("Model-labelled. Only a skill's first five findings count, unless a row says otherwise.")
    show("In brackets are Wilson's 95% intervals.\n")
    for each, parts in tables.items():
        for name, rows in parts.items():
            cells = [{key: "-" if value is None else value for key, value in row.items()} for row in rows]
            show(f"## {each}: {name}\n\n{markdown(cells) if cells else 'No lines.'}")
    for line in choose(lines, KINDS, halves[0]) if explain else ():
        show("\n".join(explanation(line, results)))
    return None


def _chosen(kinds: Sequence[str], given: dict[str, Any]) -> list[Line]:
    return choose(read_lines(given["data"]), kinds, given["half"], given["numbers"])


def _run_arms(
    names: Sequence[str], lanes: Sequence[Lane], at_once: int, cache: Path | None, **given: Any
) -> None:
    clones, results = given["clones"], given["results"]
    arms = Arms(clones, results, cache or results.folder / "cache", repositories_in(given["data"]))
    memory = None if "keyless" in names else results.folder / names[0] / "lanes.json"

    def size(line: Line) -> int:
        return min(clones.size_of(line), PROMPT_CHARACTERS)  # nobody reads all of a huge skill

    def shares(arm: str) -> dict[Lane, list[tuple[str, Line]]]:
        lines = [line for line in _chosen(ARMS[arm], given) if not results.finished(arm, line)]
        assigned = assign(lines, lanes, size, memory, "" if arm == names[0] else arm)
        return {lane: [(arm, line) for line in assigned[lane]] for lane in lanes}

    # Arms take turns, so that none meets its readers only when they are fresh.
    by_arm = [shares(arm) for arm in names]
    plan = {lane: [*filter(None, chain(*zip_longest(*(each[lane] for each in by_arm))))] for lane in lanes}
    for lane in filter(None, plan):
        tell(f"{','.join(lane)}: lines {[line.number for _, line in plan[lane]]}")

    def job(lane: Lane, item: tuple[str, Line]) -> bool:
        arm, line = item
        run = arms.run(arm, lane, line)
        found = f"{len(run.findings)} findings, ${run.spend.usd:.2f}"
        tell(f"{line.label}, {arm}: " + (f"failed: {run.failure}" if run.failure else found))
        return not run.failure

    _finish(work(plan, job, at_once))


def _attempt(label: str, job: Callable[[], None]) -> bool:
    try:
        job()
    except SkillkeeperError as error:
        tell(f"{label}: failed: {error}")
        return False
    tell(f"{label}: done")
    return True


def _finish(failures: int) -> None:
    if failures:
        tell(f"{failures} failed. The same command tries them again.")
        sys.exit(3)


if __name__ == "__main__":
    try:
        main()
    except SkillkeeperError as error:
        tell(str(error))
        sys.exit(error.exit_status)
