"""Measures `check` beside `skills-ref`, and start-up.

    python benchmarks/check.py speed CHECKOUT... --skills-ref PYTHON
    python benchmarks/check.py findings CHECKOUT...

PYTHON is the interpreter of a separate environment that has skills-ref. `speed` gathers the checkouts'
skills, whole, in one repository, and goes round them again until there are 1,000.
"""

import argparse
import compileall
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from random import Random
from typing import NamedTuple

SKILLKEEPER = [sys.executable, "-c", "from skillkeeper.cli.app import main; main()"]
READ_FRONT_MATTER = """
import pathlib, sys, skills_ref
for folder in sys.argv[1:]:
    try:
        skills_ref.read_properties(pathlib.Path(folder))
    except skills_ref.SkillError:
        pass
"""


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float


def run(command, folder):
    """With an empty cache. CPU time and memory include the parsers that `check` starts."""
    with tempfile.TemporaryDirectory() as cache:
        env = {**os.environ, "SKILLKEEPER_CACHE": cache}
        started = time.perf_counter()
        child = subprocess.Popen(
            command, cwd=folder, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        complaint = child.stderr.read()
        _, _, usage = os.wait4(child.pid, 0)
    if complaint:
        sys.exit(complaint.decode())
    return Run(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def reports(checkout):
    done = subprocess.run([*SKILLKEEPER, "check", "--json"], cwd=checkout, stdout=subprocess.PIPE)
    return json.loads(done.stdout)["skills"]


def gather(checkouts, root, count):
    from skillkeeper.git.repository import Repository
    from skillkeeper.git.snapshots import WorkingSnapshot
    from skillkeeper.skills.discovery import discover
    from skillkeeper.skills.skill import write_files

    real = [
        (checkout.name, folder)
        for checkout in checkouts
        for folder in discover(WorkingSnapshot(Repository(checkout)))
    ]
    Random(0).shuffle(real)
    sizes = []
    for number, (source, folder) in enumerate(islice(cycle(real), count)):
        # Each further round ends its files differently, so that `check` cannot skip them as copies.
        rounds = number // len(real)
        files = {file: folder.read(file) + b"\n" * rounds for file in folder.files}
        write_files(root / f"{source}-{rounds}" / (folder.path if folder.path != "." else folder.name), files)
        sizes += map(len, files.values())
    for arguments in (["init", "-q"], ["add", "-Af"]):
        subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True)
    print(
        f"{count:,} skills ({len(real):,} real), {len(sizes):,} files, {sum(sizes) / 1e6:.0f} MB\n",
        flush=True,
    )


def speed(options):
    with tempfile.TemporaryDirectory() as root:
        # In a process of its own: a child's peak memory is never below its parent's.
        with get_context("spawn").Pool(1) as pool:
            pool.apply(gather, (options.checkouts, Path(root), options.skills))
        folders = [each["path"] for each in reports(root)]
        assert len(folders) == options.skills
        commands = {
            "`skills-ref`, front matter only": [options.skills_ref, "-c", READ_FRONT_MATTER, *folders],
            "`check`": [*SKILLKEEPER, "check"],
            "`--help`": [*SKILLKEEPER, "--help"],
        }
        trials = [[run(command, root) for command in commands.values()] for _ in range(options.repeats)]
    medians = [Run(*map(statistics.median, zip(*runs, strict=True))) for runs in zip(*trials, strict=True)]
    print("| | Seconds | CPU seconds | MB |\n|---|--:|--:|--:|")
    for name, each in zip(commands, medians, strict=True):
        print(f"| {name} | {each.seconds:.2f} | {each.cpu_seconds:.2f} | {each.megabytes:.0f} |")
    theirs, ours, _ = medians
    print(
        f"| Ratio | {ours.seconds / theirs.seconds:.1f}× | {ours.cpu_seconds / theirs.cpu_seconds:.1f}× | |"
    )


def findings(options):
    print("| Repository | Skills | Errors | Warnings | Rules |\n|---|--:|--:|--:|---|")
    for checkout in options.checkouts:
        skills = reports(checkout)
        problems = [problem for skill in skills for problem in skill["problems"]]
        errors = sum(problem["severity"] == "error" for problem in problems)
        rules = ", ".join(
            f"{rule} {count}" for rule, count in Counter(p["rule"] for p in problems).most_common()
        )
        print(f"| {checkout.name} | {len(skills)} | {errors} | {len(problems) - errors} | {rules} |")


if __name__ == "__main__":
    measures = {"speed": speed, "findings": findings}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("checkouts", nargs="+", type=Path)
    parser.add_argument("--skills-ref", metavar="PYTHON", type=os.path.abspath)
    parser.add_argument("--skills", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    if arguments.measure == "speed" and not arguments.skills_ref:
        parser.error("speed needs --skills-ref")
    compileall.compile_dir(Path(__file__).parents[1] / "bot", quiet=2)  # as installing the package does
    measures[arguments.measure](arguments)
