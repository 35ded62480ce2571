"""Measures `log` beside `git log -p` and PyDriller, and what distillation would read.

    python benchmarks/history.py speed CHECKOUT... [--pydriller PYTHON]
    python benchmarks/history.py input CHECKOUT...
    python benchmarks/history.py growth

PYTHON is the interpreter of a separate environment that has PyDriller.
"""

import argparse
import compileall
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

LOG = [sys.executable, "-c", "from skillkeeper.cli.app import main; main()", "log", "--json"]
GIT_LOG = ["git", "--literal-pathspecs", "log", "--first-parent", "-m", "-p", "-M", "--"]
PYDRILLER = """
import sys, pydriller
prefixes = tuple("" if path == "." else path + "/" for path in sys.argv[1:])
for commit in pydriller.Repository(".").traverse_commits():
    try:
        for file in commit.modified_files:
            if (file.new_path or file.old_path).startswith(prefixes):
                file.diff
    except Exception:  # a blob that the clone lacks
        pass
"""


class Run(NamedTuple):
    seconds: float
    megabytes: float
    succeeded: bool


def run(command, checkout, cache=""):
    started = time.perf_counter()
    child = subprocess.Popen(
        command,
        cwd=checkout,
        env={**os.environ, "SKILLKEEPER_CACHE": cache},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(child.pid, 0)
    return Run(time.perf_counter() - started, usage.ru_maxrss / 1024, status == 0)


def cold_and_repeated(checkout):
    with tempfile.TemporaryDirectory() as cache:
        runs = run(LOG, checkout, cache), run(LOG, checkout, cache)
    if not all(each.succeeded for each in runs):
        sys.exit(f"`log` failed in {checkout}")
    return runs


def median(runs):
    return statistics.median(each.seconds for each in runs)


def output(command, checkout):
    return subprocess.run(command, cwd=checkout, capture_output=True, check=True).stdout


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(first, *others):
    row(first, *others)
    print("|---|" + "--:|" * len(others))


def speed(options):
    heading("Repository", "Commits", "`git log -p`", "Allowed", "Cold", "Repeated", "MB", "PyDriller")
    for checkout in options.checkouts:
        paths = sorted({json.loads(line)["path"] for line in output(LOG, checkout).splitlines()})
        trials = [
            (run(GIT_LOG + paths, checkout), *cold_and_repeated(checkout)) for _ in range(options.repeats)
        ]
        git, cold, repeated = zip(*trials, strict=True)
        commits = int(output(["git", "rev-list", "--count", "HEAD"], checkout))
        floor = [f"{median(git):.2f}", f"{1.5 * median(git) + 0.5:.2f}"]
        row(
            checkout.name,
            f"{commits:,}",
            *(floor if git[0].succeeded else ["fails", ""]),
            f"{median(cold):.2f}",
            f"{median(repeated):.2f}",
            f"{max(each.megabytes for each in cold):.0f}",
            beside_pydriller(options.pydriller, checkout, paths, median(cold)),
        )


def beside_pydriller(python, checkout, paths, cold):
    if not python:
        return ""
    theirs = run([python, "-c", PYDRILLER, *paths], checkout)
    return f"{theirs.seconds:.1f} ({theirs.seconds / cold:.1f}×)" if theirs.succeeded else "fails"


def distillation_input(options):
    heading(
        "Repository", "Updates", "Substantive", "Represented", "Whole", "Raw tokens", "Distilled", "Share"
    )
    pooled = Counter()
    for checkout in options.checkouts:
        counts = input_counts(checkout)
        input_row(checkout.name, counts)
        pooled.update(counts)
    input_row("Pooled", pooled)


def input_row(name, counts):
    columns = ("updates", "substantive", "represented", "whole", "raw", "distilled")
    row(
        name,
        *(f"{counts[column]:,}" for column in columns),
        f"{counts['distilled'] / max(counts['raw'], 1):.1%}",
    )


def input_counts(checkout):
    # Imported late: a child's peak memory, as `speed` reads it, is never below its parent's.
    from skillkeeper.git.repository import Repository
    from skillkeeper.history.diffs import diff_for_distilling, distillable
    from skillkeeper.history.updates import read_history
    from skillkeeper.tokens import estimate_tokens

    repository = Repository(checkout)
    history = read_history(repository)
    updates = [each for each in history.updates if each.kind not in ("created", "deleted", "moved")]
    diffs = [diff_for_distilling(repository, update) for update in distillable(history)]
    paid_for = {diff.key: estimate_tokens("".join((diff.text, *diff.messages))) for diff in diffs}
    return Counter(
        updates=len(updates),
        substantive=len(diffs),
        represented=sum(bool(diff.text) for diff in diffs),
        whole=sum(not diff.omitted_hunks for diff in diffs),
        raw=sum(raw_tokens(repository, update) for update in updates),
        distilled=sum(paid_for.values()),
    )


def raw_tokens(repository, update):
    """The plain diff of the skill's folder, one file at a time so that a missing blob costs only itself."""
    import pygit2

    from skillkeeper.tokens import estimate_tokens

    commit = repository.objects[update.commit]
    folders = (commit.parents[0].tree, update.moved_from or update.path), (commit.tree, update.path)
    old, new = (tree if folder == "." else tree / folder for tree, folder in folders)
    diff, tokens = old.diff_to_tree(new), 0
    for index in range(len(diff)):
        try:
            tokens += estimate_tokens(diff[index].data.decode(errors="replace"))
        except (KeyError, pygit2.GitError):
            continue
    return tokens


def growth(options):
    heading("Commits", "Skills", "Cold", "Per 1,000 commits", "MB")
    for commits in (1000, 10_000):
        with tempfile.TemporaryDirectory() as checkout:
            skills = commits // 25
            output(["git", "init", "-q", "-b", "main"], checkout)
            stream = b"".join(generated_history(commits, skills))
            subprocess.run(["git", "fast-import", "--quiet"], cwd=checkout, input=stream, check=True)
            del stream
            cold = [cold_and_repeated(checkout)[0] for _ in range(options.repeats)]
        seconds = median(cold)
        row(
            f"{commits:,}",
            skills,
            f"{seconds:.2f}",
            f"{1000 * seconds / commits:.2f}",
            f"{cold[0].megabytes:.0f}",
        )


def generated_history(commits, skills):
    """Skills of 60 lines in plugins of twenty, created evenly; other commits rewrite lines in two files."""
    chance, texts = random.Random(0), {}
    vocabulary = ["".join(chance.choices("aeioudlmnrst", k=6)) for _ in range(2000)]

    def line():
        return " ".join(chance.choices(vocabulary, k=8)) + "\n"

    for number in range(commits):
        if number % (commits // skills) == 0:
            folder = f"plugins/p{len(texts) // 40}/skills/s{len(texts) // 2}"
            paths = [f"{folder}/SKILL.md", f"{folder}/references/guide.md"]
            texts |= {path: [line() for _ in range(60)] for path in paths}
        else:
            paths = chance.sample(sorted(texts), 2)
        yield b"commit refs/heads/main\ncommitter b <b@example.invalid> %d +0000\ndata 4\nEdit\n" % (
            1.77e9 + number
        )
        for path in paths:
            texts[path][chance.randrange(60)] = line()
            content = "".join(texts[path]).encode()
            yield b"M 644 inline %s\ndata %d\n%s\n" % (path.encode(), len(content), content)


if __name__ == "__main__":
    measures = {"speed": speed, "input": distillation_input, "growth": growth}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=measures)
    parser.add_argument("checkouts", nargs="*", type=Path)
    parser.add_argument("--pydriller", metavar="PYTHON")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    compileall.compile_dir(Path(__file__).parents[1] / "bot", quiet=2)  # as installing the package does
    measures[arguments.measure](arguments)
