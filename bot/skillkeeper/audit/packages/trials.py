"""Running a flaw's command as a maintainer would, from the skill's folder."""

import re
import textwrap

from skillkeeper.audit.packages.probes.answers import Flaw
from skillkeeper.processes.child import Finished
from skillkeeper.processes.sandbox import Sandbox
from skillkeeper.redaction import redacted

RUNS = 2
_TIMEOUT_S = 30
_MAX_LINE = 300
_LINES_AFTER = 3
_INSTALLED_AT = re.compile(
    r" \(/[^()\n]*\)|/\S*/(?:site-packages|python3[\d.]*)/|\x1b\[[\d;]*m| at 0x[\da-f]+"
)
_STATES_AN_ERROR = re.compile(r"(?i)error\b|warning\b")


def failure(flaw: Flaw, sandbox: Sandbox) -> str | None:
    """The line that shows the flaw, if every run prints one. Empty if a run is cut short."""
    line = None
    for _ in range(RUNS):
        done = _run(flaw.command, sandbox)
        lines = [each for each in _lines(done) if flaw.sign in each]
        if not lines:
            return "" if done.status is None else None
        # A traceback may quote the command first.
        line = [*lines[:1], *filter(_STATES_AN_ERROR.search, lines)][-1]
    return line and _shown([line])


def success(flaw: Flaw, sandbox: Sandbox) -> str | None:
    """The corrected command and its output, if every run is free of the flaw."""
    runs = [_run(flaw.fixed_command, sandbox) for _ in range(RUNS)]
    # A script that takes its options goes on to look for the example's files, which are not there.
    may_fail_later = flaw.rule in ("unknown-option", "unknown-choice") and not flaw.package
    for done in runs:
        is_refused = flaw.sign in done.errors or "Deprecat" in done.errors
        if done.status is None or is_refused or (done.status and not may_fail_later):
            return None
    return f"$ {_shown([flaw.fixed_command])}\n{_shown(_lines(runs[0])[-_LINES_AFTER:]) or '(no error)'}"


def _run(command: str, sandbox: Sandbox) -> Finished:
    return sandbox.run(
        "bash", "-c", f'cd "$CLAUDE_SKILL_DIR" && export COLUMNS=200 && {command}', timeout_s=_TIMEOUT_S
    )


def _lines(done: Finished) -> list[str]:
    text = _INSTALLED_AT.sub("", redacted(f"{done.output}\n{done.errors}"))
    return [line for each in text.splitlines() if (line := " ".join(each.strip(" │").split()))]


def _shown(lines: list[str]) -> str:
    return "\n".join(textwrap.shorten(redacted(line), _MAX_LINE, placeholder=" ...") for line in lines)
