"""Tries what docs/models.md claims of Claude Code and Codex on both, then a whole `evolve` through each.

The models are scripted. Each trial has an empty environment and home, and a network of loopback alone.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.agent_clis import PROGRAMS, in_namespace, installed
from support.agent_trials import TRIALS


def tried(trial, cli):
    start = time.monotonic()
    module = ("agent_clis_evolve",) if trial == "evolve" else ("support.agent_trials", trial)
    with tempfile.TemporaryDirectory() as folder:
        # The embedder is read from this machine's cache, since the namespace has no network.
        hub = {"HF_HUB_CACHE": hub_cache(), "HF_HUB_OFFLINE": "1"} if trial == "evolve" else {}
        done = in_namespace(Path(folder), "-m", *module, cli, **hub)
    verdict = "FAILS" if done.returncode else "holds"
    print(
        f"{cli:12} {trial:15} {verdict} {time.monotonic() - start:4.0f} s  {done.stdout.strip()}", flush=True
    )
    if done.returncode:
        print(done.stderr[-3000:], file=sys.stderr)
    return not done.returncode


def hub_cache():
    from huggingface_hub.constants import HF_HUB_CACHE

    return HF_HUB_CACHE


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cli", choices=PROGRAMS, action="append")
    parser.add_argument("--trial", choices=[*TRIALS, "evolve"], action="append")
    given = parser.parse_args()
    if not installed():
        sys.exit("Run `make tools`, or set SKILLKEEPER_TEST_CLIS to a node_modules/.bin that has both CLIs.")
    results = [
        tried(trial, cli) for cli in given.cli or PROGRAMS for trial in given.trial or [*TRIALS, "evolve"]
    ]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
