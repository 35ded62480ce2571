"""`demo`: the ordinary commands, one after another, with a few words on each."""

import io
import json
import shlex
import sys
import textwrap
import time
from contextlib import redirect_stdout
from dataclasses import dataclass

import click

from skillkeeper.cli.bank import bank
from skillkeeper.cli.evolve import evolve
from skillkeeper.cli.invocation import Invocation, invocation, json_flag, show_json, tell
from skillkeeper.cli.mine import mine
from skillkeeper.cli.report import report

WIDTH = 100


@dataclass(frozen=True)
class Part:
    key: str
    heading: str
    words: str
    command: click.Command
    arguments: tuple[str, ...] = ()


OPENING = (
    "A skill is a folder of instructions and scripts that an AI agent follows. This is a new git repository "
    "with three of them, copied from Skillkeeper's template. Two have a fault that was left in on purpose, "
    "and the short history was written for the demo. All that follows is worked out now, by the ordinary "
    "commands, with no key. Each proposal goes on a local branch, and is printed as its pull request."
)
PARTS = (
    Part(
        "fix",
        "Find a fault and prove its fix, with no model",
        "Skillkeeper tries the code in a skill's pages in a sandbox. A fault counts as reproduced when a "
        "command shows it, and a fix counts when that command then passes.",
        evolve,
        ("--keyless", "uptime-report"),
    ),
    Part(
        "mined",
        "Learn from the repository's history",
        "A model reads the commits that corrected these skills, and turns them into advice for other skills. "
        "It is a small model that runs on this machine's processor, so this takes a minute or two. "
        "The first run also downloads it, which is about 6 GB.",
        mine,
    ),
    Part(
        "bank",
        "See what was learnt",
        "The advice is kept in the experience bank, where each entry leads back to its commits. The demo "
        "leaves out the starter bank that comes with Skillkeeper, so all of this was mined just now.",
        bank,
    ),
    Part(
        "edit",
        "Improve a skill, and measure the gain",
        "Some faults show only when an agent uses the skill. A student agent tries the training cases of "
        "due-dates. Where it fails, a teacher, which also has the script's manual, takes over. A writer "
        "turns the difference into an edit (SELF), and may blend in advice from the bank (EXP). The edit is "
        "proposed only if it does better on held-out cases, which the writer never saw. The two attention "
        "weights then move towards the source that helped, and guide the next edit. One model plays every "
        "role, and this takes a few minutes.\n"
        "One stage is switched off: the audit by a model, which reads a skill and writes scripts that prove "
        "its faults. That takes many long replies, which would be too slow here. Part 1 ran the rest of it.",
        evolve,
        ("due-dates",),
    ),
    Part(
        "report",
        "Write the report",
        "Open this page in a browser. It has the fix, the failed and passing runs side by side, the scores, "
        "and where the edit came from.",
        report,
    ),
)


@click.command(epilog="\b\nExample:\n  skillkeeper demo")
@json_flag
def demo(as_json: bool) -> None:
    """Watch Skillkeeper fix and improve some sample skills, with no key.

    It works in a new temporary repository, and changes none of yours. A small model runs on this machine's
    processor, so the demo needs the `local` extra, and downloads about 6 GB the first time.
    """
    from skillkeeper.commands.demo import copy_template
    from skillkeeper.models.local_extra import require_local_extra

    require_local_extra("The demo")
    started = time.monotonic()
    called = Invocation(copy_template(), invocation(as_json).json)
    click.get_current_context().obj = called
    tell(f"{_wrapped(OPENING)}\n\n$ cd {shlex.quote(str(called.folder))}")
    status, printed = 0, {}
    for number, part in enumerate(PARTS, start=1):
        tell(f"\n== Part {number} of {len(PARTS)}, at {_since(started)}: {part.heading} ==\n")
        tell(f"{_wrapped(part.words)}\n")
        tell(" ".join(["$ skillkeeper", str(part.command.name), *part.arguments]))
        output = io.StringIO()
        with redirect_stdout(output if called.json else sys.stdout):
            status = max(status, _run(part))
        if called.json:
            printed[part.key] = json.loads(output.getvalue())
    tell(f"\nDone in {_since(started)}. To try more, run `skillkeeper -C {called.folder} status`.")
    if called.json:
        show_json({**printed.pop("edit"), "folder": str(called.folder), **printed})
    sys.exit(status)


def _run(part: Part) -> int:
    """Its exit status. An error still ends the demo."""
    parent = click.get_current_context()
    try:
        with part.command.make_context(part.command.name, list(part.arguments), parent) as context:
            part.command.invoke(context)
    except SystemExit as ending:
        return int(ending.code or 0)
    return 0


def _wrapped(text: str) -> str:
    return "\n\n".join(textwrap.fill(paragraph, WIDTH) for paragraph in text.splitlines())


def _since(started: float) -> str:
    return "{}:{:02}".format(*divmod(int(time.monotonic() - started), 60))
