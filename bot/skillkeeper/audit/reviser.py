"""Changing the fixes in a pull request as a maintainer asks. Each changed fix must be proved again."""

from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field

from skillkeeper.audit.claims import Replacement, fix_from, proven
from skillkeeper.audit.passages import diff_of, surroundings
from skillkeeper.audit.probes import UnprovenError
from skillkeeper.audit.target import Target
from skillkeeper.models.client import Models
from skillkeeper.models.structured import Phrase, Sentences
from skillkeeper.records import Record
from skillkeeper.state.findings import Finding
from skillkeeper.templates import redacted_prompt

LINES_AROUND = 15


class Change(Record):
    number: int
    fix: list[Replacement] = Field(min_length=1)
    title: Phrase


class FixRevision(Record):
    changes: list[Change] = Field(default_factory=list)
    drop: list[int] = Field(default_factory=list)
    reply: Sentences


@dataclass(frozen=True)
class Revised:
    changed: Sequence[Finding]
    dropped: Sequence[Finding]
    reply: str


def revise(models: Models, target: Target, findings: Sequence[Finding], request: str) -> Revised:
    changed: list[Finding] = []

    def holds(revision: FixRevision) -> None:
        if not all(0 < n <= len(findings) for n in (*revision.drop, *(c.number for c in revision.changes))):
            raise ValueError(f"the fixes are numbered 1 to {len(findings)}")
        changed[:] = (_changed(target, findings[each.number - 1], each) for each in revision.changes)

    shown = [
        (each, surroundings(target.skill, each.passage, LINES_AROUND), diff_of(target.skill, each.fix))
        for each in findings
        if each.fix
    ]
    revision = models.ask(
        "writer",
        redacted_prompt("audit/prompts/revise", shown=shown, request=request),
        FixRevision,
        check=holds,
    )
    return Revised(changed, [findings[number - 1] for number in revision.drop], revision.reply)


def _changed(target: Target, finding: Finding, change: Change) -> Finding:
    assert finding.fix is not None
    if not (fix := fix_from(target.skill, change.fix, change.title, (), {})):
        raise ValueError(f"change {change.number} changes nothing")
    sources = tuple(dict.fromkeys((*finding.fix.sources, "REVIEW-1")))
    fix = fix.model_copy(update={"sources": sources, "experience": finding.fix.experience})
    try:
        return proven(target, finding, fix)
    except UnprovenError as error:
        raise ValueError(f"change {change.number} does not hold. {error}") from error
