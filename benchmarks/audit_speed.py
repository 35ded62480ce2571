"""What `audit --keyless` finds in whole repositories, and how long it takes.

    python benchmarks/audit_speed.py CLONE... [--save FOLDER]

Each clone's HEAD is audited in a copy, three times: with an empty cache, with only the environments kept,
and with nothing changed. Times are wall times, in seconds.
"""

import argparse
import json
import shutil
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from next_fix.clones import checkout_of, git
from next_fix.product import skillkeeper
from rivals.tables import table
from skillkeeper.errors import SkillkeeperError

RUNS = ("first", "environments kept", "unchanged")


@dataclass(frozen=True)
class Measured:
    skills: list[dict[str, Any]]
    seconds: dict[str, float]
    is_steady: bool
    """All three runs found the same."""


def measure(clone: Path, log: Path) -> Measured:
    outputs, seconds = [], {}
    with checkout_of(clone, git(clone, "rev-parse", "HEAD").strip(), "repo") as root:
        cache = root.parent / "cache"
        for run in RUNS:
            if run == "environments kept":
                _forget_all_but_environments(root, cache)
            start = time.perf_counter()
            outputs.append(skillkeeper(root, ["audit", "--keyless"], cache, log)["skills"])
            seconds[run] = time.perf_counter() - start
    faults = [[[each["fault"] for each in skill["findings"]] for skill in skills] for skills in outputs]
    return Measured(outputs[0], seconds, all(each == faults[0] for each in faults))


def _forget_all_but_environments(root: Path, cache: Path) -> None:
    git(root, "update-ref", "-d", "refs/heads/skillkeeper/state")
    for entry in cache.glob("*"):
        if entry.name != "environments":
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()


def row(name: str, measured: list[Measured]) -> dict[str, object]:
    skills = [skill for each in measured for skill in each.skills]
    findings = [finding for skill in skills for finding in skill["findings"]]
    seconds = {run: sum(each.seconds[run] for each in measured) for run in RUNS}

    def by(key: str) -> str:
        return ", ".join(f"{n} {what}" for what, n in Counter(each[key] for each in findings).most_common())

    return {
        **{"repository": name, "skills": len(skills), "by proof": by("proof"), "by finder": by("finder")},
        "skills not wholly checked": sum(bool(skill["unchecked"]) for skill in skills),
        **{run: f"{seconds[run]:.1f}" for run in RUNS},
        "per 100 skills": " / ".join(f"{100 * seconds[run] / len(skills):.1f}" for run in RUNS),
        "same each time": "yes" if all(each.is_steady for each in measured) else "no",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", nargs="+", type=Path, metavar="CLONE")
    parser.add_argument("--save", type=Path, metavar="FOLDER", help="for each repository's findings and log")
    given = parser.parse_args()
    folder = given.save or Path(mkdtemp(prefix="audit-speed-"))
    done, failed = [], []
    for clone in (each.resolve() for each in given.clones):
        name = clone.parent.name if clone.name in ("repo", ".git") else clone.name
        try:
            done.append((name, measured := measure(clone, folder / f"{name}.log")))
        except SkillkeeperError as error:
            failed.append(f"{name} failed: {error}")
            continue
        print(f"{name}: {sum(measured.seconds.values()):.0f} s in all", file=sys.stderr)
        if given.save:
            (folder / f"{name}.json").write_text(json.dumps({"skills": measured.skills}, indent=1))
    if done:
        print(table([*(row(name, [each]) for name, each in done), row("all", [each for _, each in done])]))
    sys.exit("\n".join(failed) or 0)


if __name__ == "__main__":
    main()
