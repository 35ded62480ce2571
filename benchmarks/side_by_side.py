"""Times one `evolve` of many skills against a scripted model that takes a while over each call.

    python benchmarks/side_by_side.py [--skills 20] [--latency 1] [--uneven] [--judged] [--agent] [--usd N]

Stages, concurrency and budget are the defaults. The wall time, from the start of the process to its end, is
set against the calls packed into the concurrency. It exits with status 1 if a limit or a cap was passed, or
an edit was written and not confirmed. It runs on Linux.
"""

import argparse
import compileall
import json
import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from next_fix.product import PASSED_ON
from skillkeeper.config import BudgetConfig, ModelsConfig
from support.repos import GIT_ENV, Repo
from support.server import ModelServer
from support.world import BODY, RULE, World, asked, config_for, parcel_files

ROOT = Path(__file__).resolve().parents[1]
CONCURRENCY = ModelsConfig().concurrency
EVEN = [(4, 9)]
UNEVEN = [(3, 8), (3, 8), (4, 9), (3, 8), (12, 30)]
"""Training and held-out cases, for each skill in turn."""
RULING = {"rulings": [{"number": 1, "evidence": "It says kg.", "holds": True}]}
AGENT = r"""job=$(cat) && echo >> ../agent-runs
field() { echo "$job" | sed "s/.*\"$1\": \"\([^\"]*\)\".*/\1/"; }
skill=$(field skill_dir) && cd "$(field workspace)" && sleep "$1"
grep -q grams "$skill/SKILL.md" && grep -q ^grams parcel.txt && unit=--grams
echo "$(sh "$skill/scripts/total.sh" parcel.txt $unit) kg"
"""


class SlowModel(World):
    def __init__(self, latency):
        super().__init__()
        self.latency, self.proposed, self.spans = latency, RULE, []
        self.in_flight = self.most_in_flight = 0
        self._counting = threading.Lock()

    def __call__(self, request):
        with self._counting:
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        started = time.monotonic()
        reply = RULING if request["model"] == "judge" else super().__call__(request)
        time.sleep(max(0, started + self.latency - time.monotonic()))
        with self._counting:
            self.in_flight -= 1
            self.spans.append((started, time.monotonic()))
        return reply


class Provider(ModelServer):
    """The script is terse, so it is billed for the tokens that a real task and reply would add."""

    def respond(self, path, body):
        status, headers, sent = super().respond(path, body)
        reply = json.loads(sent)
        read, written = reply["usage"]["prompt_tokens"] + 1000, reply["usage"]["completion_tokens"] + 250
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        return status, headers, json.dumps(reply | {"usage": usage}).encode()


def files_of(options, server):
    files, sizes = {}, UNEVEN if options.uneven else EVEN
    for number in range(options.skills):
        name = f"depot-{number}"
        own = parcel_files(name, f"For parcels from {name}.\n\n{BODY}", *sizes[number % len(sizes)])
        suite = json.loads(own[path := f"skills/{name}/evals/evals.json"])
        for case in suite["evals"]:
            case["prompt"] += f" It is at depot {number}."
            case["assertions"] += ["The answer names its unit."] * options.judged
        files |= own | {path: json.dumps(suite)}
    judge = f'judge = {{ name = "openai/judge", api_base = "{server.url}", usd_per_million = [1, 5] }}\n'
    tables = f"{judge * options.judged}[budget]\nusd = {options.usd}\nmonthly_usd = {options.usd}\n"
    if options.agent:
        files["agent.sh"] = AGENT
        tables += f'[agent]\ncommand = ["sh", "agent.sh", "{options.latency}"]\n'
    config = config_for(server, tables, audit=True).replace("starter = false", "starter = true")
    return files | {"skillkeeper.toml": config.replace("patience_s = 0.2\n", "")}


def megabytes_under(pid, parent=None):
    """Resident memory. A child that has yet to load its program only shares its parent's."""
    with suppress(OSError):
        command = (folder := Path(f"/proc/{pid}")).joinpath("cmdline").read_bytes()
        pages = int((folder / "statm").read_text().split()[1]) * (command != parent)
        return pages * resource.getpagesize() / 2**20 + sum(
            megabytes_under(child, command) for child in children_of(folder)
        )
    return 0


def children_of(folder):
    for thread in (folder / "task").iterdir():
        with suppress(OSError):
            yield from (thread / "children").read_text().split()


def evolve(repo, scratch):
    """Its JSON, its start and end, and the most memory that it and its descendants held at once."""
    env = {name: value for name, value in os.environ.items() if name in PASSED_ON}
    env |= GIT_ENV | {"SKILLKEEPER_CACHE": f"{scratch}/cache", "PYTHONPATH": str(ROOT / "bot")}
    command, peak = [sys.executable, "-m", "skillkeeper", "evolve", "--json"], 0
    with (scratch / "stdout").open("w") as out, (scratch / "stderr").open("w") as said:
        started = time.monotonic()
        child = subprocess.Popen(command, cwd=repo.path, env=env, stdout=out, stderr=said)
        while child.returncode is None:
            peak = max(peak, megabytes_under(child.pid))
            with suppress(subprocess.TimeoutExpired):
                child.wait(0.25)
    if not (printed := (scratch / "stdout").read_text()):
        sys.exit(f"It exited with status {child.returncode}:\n{(scratch / 'stderr').read_text()[-3000:]}")
    return json.loads(printed), started, time.monotonic(), peak


def busy_slots(spans, started, ended, parts=40):
    """The mean number of calls in flight, in each part of the run."""
    step = (ended - started) / parts
    for start in (started + step * part for part in range(parts)):
        yield sum(max(0, min(end, start + step) - max(begin, start)) for begin, end in spans) / step


def faults_of(told, server, usd):
    if (most := server.script.most_in_flight) > CONCURRENCY:
        yield f"{most} calls were in flight at once."
    if (spent := sum(each["usd"] for each in told["spend"].values())) > usd:
        yield f"It spent ${spent:.2f}."
    edited = "".join(asked(server, "propose"))
    for skill in told["skills"]:
        # The first training cases tell a skill's price, so it may stop after those.
        may_stop = f"from {skill['name']}." not in edited and skill["ending"] in ("not_started", "budget")
        if skill["ending"] != "proposed" and not may_stop:
            yield f"{skill['name']}: {skill['ending']}. {skill['reason']}"


def main(options, scratch):
    server, repo = Provider(model := SlowModel(options.latency)), Repo(scratch / "repository")
    repo.commit(files_of(options, server))
    before, load = os.times(), os.getloadavg()[0]
    told, started, ended, peak = evolve(repo, scratch)
    after, agent_runs = os.times(), len((scratch / "agent-runs").read_text()) if options.agent else 0
    packed = max(len(model.spans), agent_runs) * options.latency / CONCURRENCY  # each has its own limit
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    endings = Counter(skill["ending"] for skill in told["skills"])
    figures = {
        "Endings": ", ".join(f"{count} {ending}" for ending, count in endings.items()),
        "Calls": len(model.spans),
        **({"Runs of the agent command": agent_runs} if options.agent else {}),
        "Most in flight": f"{model.most_in_flight} of {CONCURRENCY}",
        "Spent": f"${sum(each['usd'] for each in told['spend'].values()):.2f} of ${options.usd:g}",
        "Wall": f"{ended - started:.1f} s",
        "Packed": f"{packed:.1f} s",
        "Wall ÷ packed": f"{(ended - started) / packed:.2f}" if packed else "",
        "Processor, with children": f"{cpu:.1f} s",
        "Peak memory, with children": f"{peak:.0f} MB",
        "Calls in flight over time": "".join(f"{n:.0f}" for n in busy_slots(model.spans, started, ended)),
        "Load average, before and after": f"{load:.1f}, {os.getloadavg()[0]:.1f}",
    }
    print("\n".join(f"{name}: {figure}" for name, figure in figures.items()))
    sys.exit("\n".join(faults_of(told, server, options.usd)) or None)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--skills", type=int, default=20)
    parser.add_argument("--latency", type=float, default=1, help="seconds a call")
    parser.add_argument("--uneven", action="store_true", help="every fifth skill has four times the cases")
    parser.add_argument("--judged", action="store_true", help="each case also has a check for the judge")
    parser.add_argument("--agent", action="store_true", help="the student is a command, as slow as a call")
    parser.add_argument("--usd", type=float, default=BudgetConfig().usd, help="the run's cap")
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the repository and the log")
    compileall.compile_dir(ROOT / "bot", quiet=2)  # as installing the package does
    with tempfile.TemporaryDirectory() as temporary:
        given = parser.parse_args()
        main(given, (given.keep or Path(temporary)).resolve())
