"""Wires the commands together, behind the one error boundary."""

import io
import os
import sys
from pathlib import Path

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
    status,
)
from skillkeeper.cli.invocation import Invocation, json_flag, tell
from skillkeeper.errors import SkillkeeperError

INTERRUPTED, PIPE_CLOSED = 130, 141


class _Boundary(click.Group):
    def invoke(self, context: click.Context) -> None:
        try:
            super().invoke(context)
        except SkillkeeperError as error:
            tell(f"error: {error}")
            sys.exit(error.exit_status)
        except KeyboardInterrupt:
            tell("Stopped. Run it again to go on: what was paid for is kept.")
            sys.exit(INTERRUPTED)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush fails too
            sys.exit(PIPE_CLOSED)
        except OSError as error:
            tell(f"error: {error}. Fix that and run again; finished work is kept.")
            sys.exit(3)


@click.group(
    "skillkeeper",
    cls=_Boundary,
    commands=[
        check.check,
        audit.audit,
        log.log,
        mine.mine,
        bank.bank,
        eval.evaluate,
        draft.draft,
        import_.import_,
        evolve.evolve,
        decline.decline,
        demo.demo,
        init.init,
        publish.publish,
        review.review,
        status.status,
        report.report,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option("-C", "folder", metavar="PATH", default=".", help="Run as if started in PATH.")
@json_flag
@click.version_option(package_name="skillkeeper")
@click.pass_context
def main(context: click.Context, folder: str, as_json: bool) -> None:
    """Finds what is wrong with a skill, proves a fix, and opens a pull request."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    context.obj = Invocation(Path(folder), as_json)
