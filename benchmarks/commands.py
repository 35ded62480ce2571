"""Times every command, each in a process of its own, on a clone of a real repository.

    python benchmarks/commands.py CHECKOUT [--cases 24] [--megabytes 1]

Two skills are added to the clone for a scripted model, which answers at once: one with that many cases, and
one with none. `import` reads a log of that size. `publish` needs `gitea` on the PATH.
"""

import argparse
import compileall
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from next_fix.product import PASSED_ON
from support.gitea import running_gitea
from support.hosted import Hosted
from support.repos import GIT_ENV, Repo
from support.server import ModelServer
from support.world import BODY, World, config_for, parcel_files
from transcripts import write_log

COMMANDS = (
    "--help",
    "init",
    "check",
    "log",
    "log",
    "mine --limit 20",
    "bank",
    "bank units",
    "import ../log.jsonl --no-model",
    "draft letters",
    "eval parcels",
    "evolve --dry-run",
    "audit parcels --keyless",
    "evolve parcels --keyless",
    "audit letters",
    "evolve parcels",
    "evolve parcels",
    "status",
    "report",
    "publish",
    "publish",
    "review HEAD~1 --keyless",
    "decline parcels",
)
FOUND_FAULTS = (("check", 1), ("audit", 1))


def prepared(checkout, folder, cases, server):
    subprocess.run(["git", "clone", "-q", "--origin", "source", checkout, folder], check=True)
    repo, letters = Repo(folder), parcel_files("letters", f"Letters only.\n{BODY}", 0, 0)
    repo.git("checkout", "-q", "-B", "main")
    del letters["skills/letters/evals/evals.json"]
    config = config_for(server, "[budget]\nusd = 1000\nmonthly_usd = 1000\n", drafting=True, mining=False)
    config = config.replace("experience.starter = false\n", "")
    repo.commit(
        {**parcel_files("parcels", BODY, cases // 2, cases // 2), **letters, "skillkeeper.toml": config}
    )
    return repo


def timed(command, folder, env):
    """Seconds, and the peak memory of the largest process."""
    with tempfile.TemporaryFile() as said:
        started, program = time.perf_counter(), [sys.executable, "-m", "skillkeeper", *command.split()]
        child = subprocess.Popen(program, cwd=folder, env=env, stdout=subprocess.DEVNULL, stderr=said)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        said.seek(0)
        if (code := os.waitstatus_to_exitcode(status)) and (command.split()[0], code) not in FOUND_FAULTS:
            sys.exit(f"`{command}` exited with status {code}:\n{said.read().decode()[-2000:]}")
    return seconds, usage.ru_maxrss / 1024


def main(options):
    server = ModelServer(World())
    with tempfile.TemporaryDirectory() as scratch, running_gitea(shutil.which("gitea")) as gitea:
        repo = prepared(options.checkout, Path(scratch, "clone"), options.cases, server)
        Hosted(gitea, repo)
        write_log(Path(scratch, "log.jsonl"), options.megabytes * 10**6, "lines")
        env = {name: value for name, value in os.environ.items() if name in PASSED_ON}
        env |= GIT_ENV | {"SKILLKEEPER_CACHE": f"{scratch}/cache", "XDG_DATA_HOME": f"{scratch}/data"}
        env |= {"GITHUB_API_URL": f"{gitea.url}/api/v1", "GITHUB_TOKEN": gitea.token}
        print("| Command | Seconds | Model calls | MB |\n|---|--:|--:|--:|")
        for command, before in zip(COMMANDS, ("", *COMMANDS), strict=False):
            server.requests.clear()
            seconds, megabytes = timed(command, repo.path, env)
            name = "the same again" if command == before else f"`{command}`"
            print(f"| {name} | {seconds:.2f} | {len(server.requests)} | {megabytes:.0f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--cases", type=int, default=24)
    parser.add_argument("--megabytes", type=int, default=1)
    compileall.compile_dir(Path(__file__).parents[1] / "bot", quiet=2)  # as installing the package does
    main(parser.parse_args())
