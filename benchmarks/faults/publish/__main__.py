"""Runs `skillkeeper publish` under seeded faults and kills. Exits 1 on anything lost, doubled or undone.

    python -m benchmarks.faults.publish [--stories 25] [--first 0] [--without lock|lease|looking-again]

A story is one repository's life, in eight schedules. Needs gitea on PATH, and no model.
"""

import argparse
import multiprocessing
import os
import shutil
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, redirect_stdout, suppress
from functools import partial
from io import StringIO
from pathlib import Path
from unittest.mock import patch

from skillkeeper.cli.app import main as skillkeeper
from skillkeeper.forge import transport
from support.gitea import Gitea
from support.github_project import Project, quick_gitea
from support.repos import GIT_ENV

from .runs import SAFEGUARDS
from .schedules import Outcome, Plan, Player
from .story import Story, steps_of

SIGNED = "[forge]\nsigned_commits = true\n"


def gitea_program() -> str:
    return shutil.which("gitea") or sys.exit("Put gitea on PATH; `make tools` installs it in .tools/bin.")


def play_story(gitea: Gitea, without: str | None, number: int) -> list[Outcome]:
    """It stops at a breach, which would spoil the schedules after it."""
    outcomes, is_signed = [], number % 5 == 4
    with tempfile.TemporaryDirectory(prefix="faults-") as folder:
        player = Player(Story(Project(gitea, Path(folder), SIGNED * is_signed), is_signed), without)
        for step in steps_of(number):
            outcomes.append(player.play(step, Plan.drawn(f"{number} {step}")))
            print(f"{number} {step}: {'FAILED' if outcomes[-1].breaches else 'ok'}", file=sys.stderr)
            if outcomes[-1].breaches:
                break
    return outcomes


def publish_here(project: Project, results: Path) -> list:
    """In this process, with no faults. Returns the requests that it made."""
    with closing(project.proxy()) as proxy, patch.object(transport, "WRITE_SPACING_S", 0):
        clone, env = project.runner(proxy)
        with patch.dict(os.environ, env | GIT_ENV), redirect_stdout(StringIO()), suppress(SystemExit):
            skillkeeper(["-C", str(clone.path), "publish", str(results)])
    return proxy.requests


def warm_up(gitea: Gitea, folder: Path) -> None:
    """Imports, schemas and templates are then ready in every fork."""
    project = Project(gitea, folder)
    publish_here(project, project.results(*Story(project).open().records))


def report(outcomes: list[Outcome], seconds: float) -> None:
    for each in outcomes:
        for breach in each.breaches:
            print(f"story {each.seed}: {breach}")
    failed = sum(bool(each.breaches) for each in outcomes)
    kinds = Counter(breach.partition(":")[0] for each in outcomes for breach in each.breaches)
    print(f"steps: {dict(Counter(each.step for each in outcomes))}")
    print(f"met with: {dict(sum((each.seen for each in outcomes), Counter()))}")
    print(f"breaches: {dict(kinds)}")
    print(f"{failed} of {len(outcomes)} schedules failed, in {seconds:.0f} s")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--stories", type=int, default=25)
    parser.add_argument(
        "--first", type=int, default=0, help="the number, and so the seed, of the first story"
    )
    parser.add_argument("--without", choices=SAFEGUARDS, help="switch one safeguard off, to see checks fail")
    parser.add_argument("--workers", type=int, default=5)
    options, started = parser.parse_args(), time.monotonic()
    with quick_gitea(gitea_program()) as gitea, tempfile.TemporaryDirectory(prefix="faults-") as folder:
        os.environ["SKILLKEEPER_CACHE"] = f"{folder}/cache"
        warm_up(gitea, Path(folder))
        with ProcessPoolExecutor(options.workers, multiprocessing.get_context("fork")) as pool:
            numbers = range(options.first, options.first + options.stories)
            stories = pool.map(partial(play_story, gitea, options.without), numbers)
            outcomes = [outcome for story in stories for outcome in story]
    report(outcomes, time.monotonic() - started)
    return any(each.breaches for each in outcomes)


if __name__ == "__main__":
    sys.exit(main())
