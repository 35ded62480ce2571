"""A second model sees each finding's evidence, but not the reasoning behind it, and tries to refute it."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from pydantic import Field

from skillkeeper.audit.passages import diff_of, surroundings
from skillkeeper.audit.target import Target
from skillkeeper.errors import OutsideError
from skillkeeper.models.client import Models
from skillkeeper.models.structured import Sentences
from skillkeeper.records import Record
from skillkeeper.redaction import redacted
from skillkeeper.skills.layout import SKILL_FILE
from skillkeeper.state.findings import Finding, Harm, Passage
from skillkeeper.templates import redacted_prompt, shortened

MAX_INSTRUCTIONS = 30_000
LINES_AROUND = 30


class Ruling(Record):
    number: int
    reason: Sentences
    verdict: Literal["real", "doubtful", "refuted"]
    harm: Harm
    priority: int = Field(default=5, ge=1, le=10)
    fix_is_right: bool = False
    settled_by: Sentences = ""


class Rulings(Record):
    rulings: list[Ruling]


@dataclass(frozen=True)
class FindingInContext:
    finding: Finding
    excerpts: Sequence[tuple[str, str]]
    ages: Sequence[str]
    diff: str


def survivors(models: Models, target: Target, findings: Sequence[Finding]) -> list[Finding]:
    """Those that stand, each with its fix withheld unless that stands too."""
    if not findings:
        return []

    def rules_on_each(reply: Rulings) -> None:
        if sorted(each.number for each in reply.rulings) != list(range(1, len(findings) + 1)):
            raise ValueError(f"give one ruling for each of the findings 1 to {len(findings)}")

    is_shown = len(target.skill.texts[SKILL_FILE]) <= MAX_INSTRUCTIONS
    exhibits = [_exhibit(target, each, is_shown) for each in findings]
    asked = redacted_prompt(
        "audit/prompts/refute",
        target=target,
        exhibits=exhibits,
        shows_instructions=is_shown,
        newest=_newest(target),
    )
    rulings = sorted(
        models.ask("reviewer", asked, Rulings, check=rules_on_each).rulings, key=lambda r: r.number
    )
    return [
        _ruled(each, ruling)
        for each, ruling in zip(findings, rulings, strict=True)
        if _survives(each, ruling)
    ]


def _survives(finding: Finding, ruling: Ruling) -> bool:
    """Where no model found the fault, only its new fix is under review, and a doubt drops that."""
    return ruling.verdict == "real" or (ruling.verdict == "doubtful" and finding.finder == "investigator")


def _ruled(finding: Finding, ruling: Ruling) -> Finding:
    if ruling.verdict == "doubtful":
        doubted = finding.model_copy(update={"harm": "minor", "proof": "suspected", "fix": None})
        return doubted.withholding(f"A review could not confirm it. {ruling.reason}")
    finding = finding.model_copy(update={"harm": ruling.harm, "priority": ruling.priority})
    if finding.fix and finding.proof == "quoted" and not ruling.settled_by.strip():
        return finding.model_copy(update={"fix": None})
    if finding.fix and not ruling.fix_is_right:
        return finding.withholding(f"A review doubted the fix that was written. {ruling.reason}")
    is_settled = finding.fix and finding.proof == "quoted"
    return finding.model_copy(update={"settled_by": ruling.settled_by}) if is_settled else finding


def _exhibit(target: Target, finding: Finding, instructions_are_shown: bool) -> FindingInContext:
    passages = [each for each in (finding.passage, finding.other) if each and each.file in target.skill.texts]
    excerpts = [
        (each.file, shortened(surroundings(target.skill, each, LINES_AROUND), 5000))
        for each in passages
        if each.file != SKILL_FILE or not instructions_are_shown
    ]
    ages = [_last_change(target, each) for each in passages]
    return FindingInContext(
        finding, excerpts, ages, diff_of(target.skill, finding.fix) if finding.fix else ""
    )


def _newest(target: Target) -> str:
    with suppress(OutsideError):
        when = target.repository.git("log", "-1", "--format=%at", "--", f":(literal){target.skill.path}")
        return _dated(when.decode()) if when.strip() else ""
    return ""


def _dated(seconds: str) -> str:
    return f"{datetime.fromtimestamp(int(seconds), UTC):%Y-%m-%d %H:%M}"


def _last_change(target: Target, passage: Passage) -> str:
    """New text has most faults. Of two passages that disagree, an update often missed the older."""
    path, lines = target.skill.path_from_root(passage.file), f"{passage.line},{passage.line}"
    with suppress(OutsideError, KeyError):
        blame = target.repository.git("blame", "--porcelain", "--no-textconv", "-w", "-L", lines, "--", path)
        facts = dict(re.findall(r"(?m)^(author-time|summary) (.*)", blame.decode(errors="replace")))
        return f"{_dated(facts['author-time'])}, {redacted(facts['summary'])[:200]}"
    return "not known"
