"""Wires the commands together, behind the one error boundary."""

import io
import os
import signal
import sys
import threading
from pathlib import Path
from typing import NoReturn, TextIO

import click

from skillkeeper.cli import (
    audit,
    bank,
    check,
    decline,
    demo,
    draft,
    eval,
    evolve,
    import_,
    init,
    log,
    mine,
    publish,
    report,
    review,
    schema,
    status,
)
from skillkeeper.cli.invocation import Invocation, json_flag, tell
from skillkeeper.errors import SkillkeeperError

INTERRUPTED, PIPE_CLOSED = 130, 141
LINGERING_S = 1

SECTIONS = {
    "Start here": [check.check, audit.audit, init.init, evolve.evolve, demo.demo],
    "Follow the results": [status.status, report.report, decline.decline],
    "Test skills with cases": [eval.evaluate, draft.draft, import_.import_],
    "Learn from history": [log.log, mine.mine, bank.bank],
    "For workflows and editors": [review.review, publish.publish, schema.schema],
}
EXAMPLES = """\b
Examples:
  skillkeeper check              # list problems; needs no key
  skillkeeper evolve --keyless   # put the fixes that need no model on branches
  skillkeeper init               # add the config and the workflows
  skillkeeper evolve --dry-run   # say what a run with models would do and cost
  skillkeeper evolve --help      # a command's options, with examples
"""


class _Boundary(click.Group):
    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))
        for title, commands in SECTIONS.items():
            rows = [(f"{each.name:{width}}", each.get_short_help_str(limit=200)) for each in commands]
            with formatter.section(title):
                formatter.write_dl(rows)

    def invoke(self, context: click.Context) -> None:
        try:
            super().invoke(context)
        except SkillkeeperError as error:
            _end(error.exit_status, f"error: {error}")
        except KeyboardInterrupt:
            _end(INTERRUPTED, "Stopped. Run it again to go on: what was paid for is kept.")
        except BrokenPipeError:
            _silence(sys.stdout)
            sys.exit(PIPE_CLOSED)
        except OSError as error:
            _end(3, f"error: {error}. Fix that and run again; finished work is kept.")


def _end(status: int, message: str) -> NoReturn:
    try:
        tell(message)
    except OSError:  # the terminal is gone
        _silence(sys.stdout, sys.stderr)
    sys.exit(status)


def _silence(*streams: TextIO) -> None:
    """Or the last flush fails too."""
    for stream in streams:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@click.group(
    "skillkeeper",
    cls=_Boundary,
    commands=[command for commands in SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100, "show_default": True},
    epilog=EXAMPLES,
)
@click.option("-C", "folder", metavar="PATH", default=".", help="Run as if started in PATH.")
@json_flag
@click.version_option(package_name="skillkeeper")
@click.pass_context
def main(context: click.Context, folder: str, as_json: bool) -> None:
    """Skillkeeper finds what is wrong with an agent skill, proves a fix, and opens a pull request.

    Commands run in a git repository that has skills: folders with a SKILL.md. A SKILL is a skill's name, its
    folder, or a folder of skills. With none, a command takes every skill that skillkeeper.toml includes.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    context.obj = Invocation(Path(folder), as_json)


def program() -> None:
    """`main` as a process of its own. After a stop, a busy local model cannot hold up its exit."""
    try:
        main()
    except SystemExit as ending:
        if ending.code == INTERRUPTED:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            deadline = threading.Timer(LINGERING_S, os._exit, [INTERRUPTED])
            deadline.daemon = True
            deadline.start()
        raise
