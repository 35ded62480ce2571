"""How the audit's findings are printed."""

import posixpath
import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

from skillkeeper.cli.annotations import plain_line
from skillkeeper.cli.invocation import show

if TYPE_CHECKING:
    from skillkeeper.state.audits import Audit
    from skillkeeper.state.findings import Finding

MOST_FILES_NAMED = 5
MOST_PLACES_NAMED = 3


def place_of(folder: str, file: str, line: int | None) -> str:
    return posixpath.normpath(f"{folder}/{file}") + (f":{line}" if line else "")


def also_at(places: Sequence[str]) -> list[str]:
    """The lines to print under a finding at the first of these places."""
    others = list(dict.fromkeys(places))[1:]
    lines = [f"      Also at {each}" for each in others[:MOST_PLACES_NAMED]]
    if (more := len(others) - MOST_PLACES_NAMED) > 0:
        lines[-1] += f" and {more} more"
    return lines


def finding_as_json(finding: "Finding", is_proposed: bool) -> dict[str, object]:
    passage = finding.passage
    return {
        **{"file": passage.file, "line": passage.line, "quotation": passage.text},
        **{key: getattr(finding, key) for key in ("fault", "proof", "evidence", "harm", "finder", "rule")},
        "broken_by": finding.broken_by,
        "reason": "" if is_proposed else finding.why_unfixed,
    }


def gaps_as_json(audit: "Audit | None", notes: Sequence[str]) -> dict[str, object]:
    return {
        "unread": audit.unread if audit else (),
        "unchecked": audit.unchecked if audit else (),
        "notes": notes,
        "ignored": len(audit.ignored) if audit else 0,
    }


def show_finding(
    finding: "Finding", folder: str, is_proposed: bool, with_evidence: bool = True, others: Sequence[str] = ()
) -> None:
    """`others` are the places of the findings with the same cause."""
    passage, trial = finding.passage, finding.trial
    place = place_of(folder, passage.file, passage.line)
    rule = f" [{finding.rule}]" * (finding.finder in ("check", "packages"))  # by which it can be ignored
    show(plain_line(f"  {place}: {finding.proof}: {finding.fault}{rule}"))
    parts = [_marked(passage.text, "> ")]
    if other := finding.other:
        parts += [f"conflicts with {other.file}:{other.line}:", _marked(other.text, "> ")]
    if trial and finding.finder == "check":
        parts += [_marked(trial.before, "| ")] * ("\n" in trial.before)  # the other places
    elif trial and with_evidence:
        parts += [_marked(trial.command, "$ "), _marked(trial.before, "| ")]
    if finding.broken_by:
        parts.append(f"It worked before {finding.broken_by}.")
    parts.append(
        f"Fix: {finding.fix.title}." if finding.fix and is_proposed else f"Not fixed. {finding.why_unfixed}"
    )
    show(textwrap.indent("\n".join(filter(None, parts)), "      "))
    for line in also_at([place, *others]):
        show(plain_line(line))


def show_gaps(audit: "Audit | None", notes: Sequence[str]) -> None:
    for line in gaps_of(audit, notes):
        show(plain_line(f"  {line}"))


def gaps_of(audit: "Audit | None", notes: Sequence[str]) -> list[str]:
    """A sentence for each thing that was not checked."""
    lines = [*notes, *(audit.unchecked if audit else ())]
    if unread := audit.unread if audit else ():
        more = f" and {len(unread) - MOST_FILES_NAMED} more" if len(unread) > MOST_FILES_NAMED else ""
        named = ", ".join(unread[:MOST_FILES_NAMED])
        lines.append(f"No model has yet read {named}{more}. The next audit by a model starts there.")
    return lines


def _marked(text: str, mark: str) -> str:
    """No line of a skill's may start a line of ours, where a CI runner would take it for a command."""
    return "\n".join(plain_line(mark + line) for line in text.splitlines())
