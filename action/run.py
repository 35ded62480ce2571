"""Runs one of the Action's tasks, and turns its result into outputs, annotations and a step summary."""

import json
import os
import re
import secrets
import shlex
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from skillkeeper.publish.inert import code, inert
from skillkeeper.templates import shortened

MAX_SUMMARY_BYTES = 1_000_000  # GitHub drops a summary of over 1 MiB
STOPPED = "Skillkeeper stopped early. The log says why."
INTERRUPTIONS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
MODEL_KEY = re.compile(r"\w+_(API_KEY|O?AUTH_TOKEN)", re.ASCII)
ANNOTATION = re.compile(r"::(error|warning|notice)( .*?)?::")


@dataclass(frozen=True)
class Report:
    status: int
    summary: str = ""
    outputs: dict[str, str] = field(default_factory=dict)
    annotations: tuple[str, ...] = ()


def main() -> int:
    keyless = ["--keyless"] * (os.environ["INPUT_KEYLESS"] == "true")
    tasks = {
        "improve": lambda: evolve(*keyless),
        "commands": lambda: evolve("--requested", *keyless),
        "review": lambda: review("--results", os.environ["RESULTS"], *keyless),
        "check": lambda: review("--keyless"),
        "probe": probe,
        "publish": publish,
    }
    with commands_stopped():
        report = tasks[os.environ["TASK"]]()
    if advice := empty_secrets():
        if keyless:
            report = replace(report, summary=f"{advice}\n\n{report.summary or STOPPED}")
        elif report.status > 1:
            print(f"::error title=Skillkeeper::{advice}")
    for line in report.annotations:
        print(line)
    for name, value in report.outputs.items():
        append("GITHUB_OUTPUT", f"{name}={''.join(value.splitlines())}")
    summary = report.summary or STOPPED
    append("GITHUB_STEP_SUMMARY", summary.encode()[:MAX_SUMMARY_BYTES].decode(errors="ignore"))
    return report.status


def empty_secrets() -> str:
    """A secret that does not exist reaches a job as an empty variable, and GitHub says nothing."""
    empty = [
        name for name in sorted(os.environ) if MODEL_KEY.fullmatch(name) and not os.environ[name].strip()
    ]
    return (
        f"This job got an empty {' and '.join(empty)}. Add the secret under Settings > Secrets and "
        "variables > Actions, by the name that the workflow uses. An organization's secret must be "
        "shared with this repository, and an environment's needs `environment:` on the job."
    ) * bool(empty)


def run_evolve(*options: str) -> tuple[int, str]:
    names = shlex.split(os.environ["INPUT_SKILLS"])
    share = ("--rounds", os.environ["INPUT_ROUNDS"], "--shard", os.environ["INPUT_SHARD"])
    return skillkeeper("evolve", *options, *share, "--results", os.environ["RESULTS"], "--json", "--", *names)


def evolve(*options: str) -> Report:
    try:
        status, printed = run_evolve(*options)
    except ValueError:
        return Report(2, annotations=("::error title=Skillkeeper::Close the quotation in skills.",))
    if not (result := parsed(printed)):
        return Report(status)
    usd = sum(role["usd"] for role in result["spend"].values())
    proposals = sum(bool(skill["branch"]) for skill in result["skills"])
    lines = [f"Skills: {len(result['skills'])}. Proposals: {proposals}. Spent: ${usd:.2f}.", ""]
    if "--keyless" in options:
        lines += ["Only the checks that need no model were run. With a model key, it finds more.", ""]
    # A long summary is cut at its end.
    for skill in sorted(result["skills"], key=lambda skill: not (skill["unfixed"] or skill["branch"])):
        why = inert(f"{skill['reason']} {skill['remedy']}")
        lines.append(f"- {code(skill['name'])}: {skill['ending'].replace('_', ' ')}. {why}")
        lines += (f"  - {fault_line(each)} **Fix proposed.**" for each in skill["fixes"])
        lines += (
            f"  - {fault_line(each)} **Not fixed:** {inert(each['reason'])}" for each in skill["unfixed"]
        )
    print("\n".join(lines))
    return Report(status, "\n".join(lines), {"proposals": str(proposals), "usd": f"{usd:.4f}"})


def fault_line(fault: dict[str, Any]) -> str:
    place = fault["file"] + (f":{fault['line']}" if fault["line"] else "")
    quotation = f" It says “{inert(shortened(fault['quotation'], 160))}”." if fault["quotation"] else ""
    return f"{code(place)}: {inert(fault['fault'])}{quotation}"


def review(*options: str) -> Report:
    """The checkout is GitHub's merge commit, whose first parent is the base."""
    pull = ("--pull", os.environ["PULL_NUMBER"], "--head", os.environ["PULL_HEAD"])
    status, printed = skillkeeper("review", "HEAD^1", *pull, *options)
    annotations = tuple(line for line in printed.splitlines() if ANNOTATION.match(line))
    endings = {0: "The changed skills pass.", 1: "A changed skill has errors or got worse. See the log."}
    return Report(status, endings.get(status, ""), annotations=annotations)


def probe() -> Report:
    if os.environ["INPUT_KEYLESS"] == "true":
        return Report(0, "A run without a model spends nothing, so nothing was pushed.")
    status, _ = skillkeeper("publish", "--check", *["--idle"] * is_idle())
    if status:
        return Report(status, "Nothing was spent, because it could not have been recorded. The log says why.")
    return Report(0, "Whatever this run spends can be recorded.")


def is_idle() -> bool:
    """Whether a dry run foresees no model call. One that fails foresees nothing."""
    task = os.environ.get("INPUT_TASK")
    if task == "review" or os.environ["GITHUB_EVENT_NAME"] == "pull_request":
        return False
    with suppress(ValueError):
        status, printed = run_evolve("--dry-run", *["--requested"] * (task == "commands"))
        if not status and (result := parsed(printed)):
            return not any(each["forecast"] and each["ending"] == "would_run" for each in result["skills"])
    return False


def publish() -> Report:
    status, printed = skillkeeper("publish", os.environ["RESULTS"], "--json")
    if not (result := parsed(printed)):
        return Report(status)
    print(json.dumps(result, indent=2))
    _, dashboard = skillkeeper("status", "--markdown")
    problems = "".join(f"- {inert(problem)}\n" for problem in result["problems"])
    outputs = {"pull-requests": json.dumps(result["pull_requests"]), "dashboard": result["dashboard"] or ""}
    return Report(status, f"{problems}\n{dashboard}".strip(), outputs)


def parsed(printed: str) -> Any:
    """A run that was stopped has printed nothing, or only a part."""
    with suppress(ValueError):
        return json.loads(printed)
    return None


def skillkeeper(*arguments: str) -> tuple[int, str]:
    """Its stderr joins our stdout: the runner reads two pipes in no fixed order, past `commands_stopped`."""
    sys.stdout.flush()
    command = [sys.executable, "-I", "-m", "skillkeeper", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=sys.stdout, encoding="utf-8") as child:
        for interruption in INTERRUPTIONS:
            signal.signal(interruption, lambda number, _: child.send_signal(number))
        printed, _ = child.communicate()
    return child.returncode if child.returncode >= 0 else 128 - child.returncode, printed


@contextmanager
def commands_stopped() -> Iterator[None]:
    """Skills and models write much of the log, where a line such as `::add-mask::x` is an order."""
    resume = secrets.token_hex(16)
    print(f"::stop-commands::{resume}")
    try:
        yield
    finally:
        print(f"\n::{resume}::")


def append(file_variable: str, text: str) -> None:
    with Path(os.environ[file_variable]).open("a", encoding="utf-8") as file:
        print(text, file=file)


if __name__ == "__main__":
    sys.exit(main())
