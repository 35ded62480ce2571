"""The size and time of `report` after years of weekly runs.

    python benchmarks/report_size.py FOLDER [--skills 100] [--weeks 156]

FOLDER becomes a repository in which each skill has a round every week, copied from a stored one, with a
record of 24 cases. Every fourth edit is merged, and the rest show no gain. A FOLDER that exists is reused.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from skillkeeper.git.repository import Repository
from skillkeeper.history.updates import read_history
from support import searched
from support.repos import GIT_ENV, Repo, skill_md

ANSWER = "The service was available for 99.2% of the week, with 81 minutes down in three incidents. " * 3


def cases():
    failed = {"expected": 'The answer contains "99.51".', "found": "It does not."}
    runs = [
        {"version": "original", "outcome": "failed", "answer": ANSWER, "mismatches": [failed]},
        {"version": "edited", "outcome": "passed", "passes": 1, "answer": ANSWER},
    ]
    task = "Report last week's availability for the service, leaving out planned maintenance. " * 2
    return [
        {"id": f"c{n}", "split": "held-out", "task": task, "outcome": "fixed", "runs": runs}
        for n in range(24)
    ]


def records(skill_id, weeks):
    stored, start = json.loads(searched.STORED.read_text()), datetime.now(UTC) - timedelta(weeks=weeks)
    for week in range(weeks):
        name, at = f"{week + 1:x}", (start + timedelta(weeks=week)).isoformat()
        setup, is_merged = stored["setup"] | {"skill_id": skill_id, "inputs": name}, week % 4 == 0
        ending = "accepted" if is_merged else "no_gain"
        yield f"ledger/{skill_id}/{name}", stored | {"id": name, "at": at, "setup": setup, "ending": ending}
        about = {"skill_id": skill_id, "at": at}
        yield f"cases/{skill_id}/{name}/0", about | {"of": name, "cases": cases()}
        if is_merged:
            merge = {"key": name, "kind": "merged", "pull": week + 1, "rounds": [name]}
            yield f"feedback/{skill_id}/{name}", about | merge


def generate(folder, skills, weeks):
    subprocess.run(["git", "init", "-q", "-b", "main", folder], check=True)
    Repo(folder).commit({f"skills/s{n}/SKILL.md": skill_md(f"s{n}") for n in range(skills)})
    with subprocess.Popen(["git", "fast-import", "--quiet"], cwd=folder, stdin=subprocess.PIPE) as git:
        git.stdin.write(b"commit refs/heads/skillkeeper/state\ncommitter A <a@example.com> 0 +0000\ndata 0\n")
        for skill_id in read_history(Repository(folder)).ids.values():
            for path, record in records(skill_id, weeks):
                content = json.dumps(record).encode()
                git.stdin.write(
                    b"M 644 inline %s.json\ndata %d\n%s\n" % (path.encode(), len(content), content)
                )


def measure(folder, *arguments):
    page, started = folder / ".git/report.html", time.perf_counter()
    command = [sys.executable, "-m", "skillkeeper", "report", "-o", page, *arguments]
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit("`report` failed.")
    seconds = time.perf_counter() - started
    print(
        f"report {' '.join(arguments)}: {page.stat().st_size / 1e6:.1f} MB, {seconds:.1f} s "
        f"({usage.ru_utime + usage.ru_stime:.1f} s of CPU), {usage.ru_maxrss / 1024:.0f} MB of memory"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=lambda name: Path(name).absolute())
    parser.add_argument("--skills", type=int, default=100)
    parser.add_argument("--weeks", type=int, default=156)
    options = parser.parse_args()
    os.environ.update(GIT_ENV)
    if not options.folder.exists():
        generate(options.folder, options.skills, options.weeks)
    measure(options.folder)
    measure(options.folder, "s0", "--full")
