"""Runs `skillkeeper evolve` through seeded schedules of provider faults, clumsy agents and signals.

    python -m benchmarks.faults.evolve [--seeds 0-199] [--keep DIR]

Exits 1 on a wrong score, a passed cap, unrecorded spend or a traceback. Needs Linux and bubblewrap.
"""

import argparse
import multiprocessing
import sys
import time
from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from . import machine
from .plans import Plan, drawn, edit_of
from .schedules import Outcome, play

CLEAN_ENDINGS = {"helpful": "proposed", "overfitted": "no_gain", "breaking": "breaks"}


def seeds_in(text: str) -> list[int]:
    spans = (part.partition("-") for part in text.split(","))
    return [seed for first, _, last in spans for seed in range(int(first), int(last or first) + 1)]


def clean_run(keep: Path | None, edit: str) -> Outcome:
    """It also shows that the checks still find the scores and the spend where they look for them."""
    clean = play(Plan(0, edit, ()), None, keep and keep / edit)
    is_seen = clean.scores_checked and clean.usd_recorded and (edit != "helpful" or clean.result["after"])
    if clean.breaches or not is_seen or clean.result["ending"] != CLEAN_ENDINGS[edit]:
        sys.exit(f"The clean run with the {edit} edit is not as expected; see it with --keep.\n{clean}")
    return clean


def play_seed(clean_runs: Mapping[str, Outcome], keep: Path | None, seed: int) -> Outcome:
    clean = clean_runs[edit_of(seed)]
    outcome = play(drawn(seed, clean.requests), clean, keep)
    print(f"{seed}: {'FAILED' if outcome.breaches else 'ok'}", file=sys.stderr)
    return outcome


def report(outcomes: list[Outcome], seconds: float) -> None:
    failed = [each for each in outcomes if each.breaches]
    for each in failed:
        print(each.plan, *each.breaches, sep="\n    ")
    kinds = Counter(kind for each in failed for kind in {breach.split(":")[0] for breach in each.breaches})
    billed, recorded = sum(each.usd_billed for each in outcomes), sum(each.usd_recorded for each in outcomes)
    print(f"met with: {dict(sorted(sum((each.met for each in outcomes), Counter()).items()))}")
    print(f"runs: {sum(len(each.plan.troubles) + 1 for each in outcomes)}")
    print(f"cached scores checked: {sum(each.scores_checked for each in outcomes)}")
    print(f"billed: ${billed:.2f}; recorded: ${recorded:.2f}")
    print(f"schedules with each breach: {dict(kinds)}")
    print(f"{len(failed)} of {len(outcomes)} schedules failed, in {seconds:.0f} s")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=seeds_in, default="0-199", help="such as 7 or 0-19,42")
    parser.add_argument("--keep", type=Path, help="a new folder for each repository, cache and output")
    parser.add_argument("--workers", type=int, default=3)
    options, started = parser.parse_args(), time.monotonic()
    keep, edits = options.keep and options.keep.resolve(), sorted(set(map(edit_of, options.seeds)))
    machine.import_the_product()
    with ProcessPoolExecutor(options.workers, multiprocessing.get_context("fork")) as pool:
        clean_runs = dict(zip(edits, pool.map(partial(clean_run, keep), edits), strict=True))
        outcomes = list(pool.map(partial(play_seed, clean_runs, keep), options.seeds))
    report(outcomes, time.monotonic() - started)
    return any(each.breaches for each in outcomes)


if __name__ == "__main__":
    sys.exit(main())
