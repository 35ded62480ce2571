"""Runs `skillkeeper demo` several times with its real model, and prints how each run went.

    python benchmarks/demo.py FOLDER [--runs 5]

Each run is a new process with a new repository and an empty cache; only the downloaded models are shared.
A local model's samples are seeded by its prompts, so each run adds its own number to every seed.
`samples` is a digest of all that the model wrote, which shows whether two runs differed.

FOLDER gets `rows.jsonl`, and each run's output and cache. A run that has a row is not made again.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

# The heading that follows the fix.
SECOND_PART = "== Part 2 "


def seeded_demo(seed: str, replies: Path) -> None:
    from skillkeeper.cli.app import main
    from skillkeeper.models.local.backend import LocalBackend

    complete = LocalBackend.complete

    def seeded(backend, request):
        reply = complete(backend, replace(request, repeat=f"{request.repeat} run {seed}"))
        with replies.open("a") as file:
            file.write(json.dumps(reply.text) + "\n")
        return reply

    LocalBackend.complete = seeded
    main(["demo", "--json"])


def run(number: int, folder: Path) -> dict:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "replies.jsonl").touch()
    started, second_part = time.monotonic(), None
    with (folder / "result.json").open("w") as result, (folder / "progress.txt").open("w", 1) as progress:
        child = subprocess.Popen(
            [sys.executable, __file__, folder, "--seed", str(number)],
            env=os.environ | {"SKILLKEEPER_CACHE": str(folder / "cache")},
            stdout=result,
            stderr=subprocess.PIPE,
            text=True,
        )
        for line in child.stderr:
            progress.write(line)
            if line.startswith(SECOND_PART):
                second_part = round(time.monotonic() - started, 1)
        _, status, usage = os.wait4(child.pid, 0)
    wall = time.monotonic() - started

    from skillkeeper.records import digest

    printed = json.loads((folder / "result.json").read_text() or "{}")
    return {
        "run": number,
        "status": os.waitstatus_to_exitcode(status),
        "fix_s": second_part if has_a_reproduced_fix(printed) else None,
        "wall_s": round(wall),
        "cpu_s": round(usage.ru_utime + usage.ru_stime),
        "peak_gb": round(usage.ru_maxrss / 2 ** (30 if sys.platform == "darwin" else 20), 1),
        "samples": digest(sorted((folder / "replies.jsonl").read_text().splitlines()))[:8],
        **(outcome_of(printed) if printed else {"ending": "error"}),
    }


def has_a_reproduced_fix(printed: dict) -> bool:
    skills = printed.get("fix", {}).get("skills", ())
    return any(fix["proof"] == "reproduced" for skill in skills for fix in skill["fixes"])


def outcome_of(printed: dict) -> dict:
    from skillkeeper.publish.searches import weights_of
    from skillkeeper.state.rounds import Round

    [skill] = printed["skills"]
    row = {"entries": len(printed["bank"]["entries"]), "ending": skill["ending"], "title": skill["title"]}
    if not skill["rounds"]:
        return row
    played = Round.model_validate(skill["rounds"][-1])
    return row | {
        "steps": len(played.steps),
        "held_out": played.measurement and [played.measurement.before, played.measurement.after],
        "sources": sorted(played.proposal.sources) if played.proposal else [],
        "weight_on_experience": weights_of(played),
    }


def line_of(row: dict) -> str:
    def told(value: object) -> str:
        if isinstance(value, list | tuple):
            return (", " if all(isinstance(each, str) for each in value) else " → ").join(map(told, value))
        return f"{value:.3g}" if isinstance(value, float) else str(value)

    return "  ".join(f"{key}: {told(value)}" for key, value in row.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--seed", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    if arguments.seed:
        seeded_demo(arguments.seed, folder / "replies.jsonl")
        return
    kept = folder / "rows.jsonl"
    rows = list(map(json.loads, kept.read_text().splitlines())) if kept.exists() else []
    for number in range(1, arguments.runs + 1):
        if number > len(rows):
            rows.append(run(number, folder / f"run-{number}"))
            with kept.open("a") as file:
                file.write(json.dumps(rows[-1]) + "\n")
        print(line_of(rows[number - 1]), flush=True)
    proposed = sum(row["ending"] == "proposed" for row in rows[: arguments.runs])
    print(f"{proposed} of {arguments.runs} runs proposed a measured edit.")


if __name__ == "__main__":
    main()
