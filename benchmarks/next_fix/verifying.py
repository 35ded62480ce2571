"""An independent check of findings, blind to their arm, and then of the proposed fixes."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from skillkeeper.records import Record
from skillkeeper.skills.skill import Skill

from .asking import ask, batches, require_one_each
from .clones import Clones, skill_in
from .dataset import Line
from .records import FIRST, MODEL_ARMS, Finding, Results, Verdict, Verdicts

AROUND, REQUEST_CHARACTERS = 2000, 60_000
"""Characters on each side of a quotation, and in one request."""


@dataclass(frozen=True)
class Item:
    id: str
    finding: Finding
    context: str

    @property
    def size(self) -> int:
        return len(self.context) + len(self.finding.model_dump_json())


class OnFinding(Record):
    item: int
    reason: str
    label: Literal["real", "false", "cannot tell"]


class OnFindings(Record):
    answers: tuple[OnFinding, ...]


class OnFix(Record):
    item: int
    reason: str
    label: Literal["right", "wrong"]


class OnFixes(Record):
    answers: tuple[OnFix, ...]


def unverified(line: Line, results: Results) -> tuple[dict[str, Finding], dict[str, Finding]]:
    """Findings and fixes by id. Ids are digests, so their order is a shuffle."""
    runs = [run for arm in MODEL_ARMS if (run := results.finished(arm, line))]
    findings = {each.id: each for run in runs for each in run.findings[:FIRST]}
    fixes = {each.fix_id: each for run in runs for each in run.findings if each.fix}
    done = results.verdicts(line).keys()
    return (
        {name: findings[name] for name in sorted(findings.keys() - done)},
        {name: fixes[name] for name in sorted(fixes.keys() - done)},
    )


def verify(url: str, line: Line, clones: Clones, results: Results) -> None:
    findings, fixes = unverified(line, results)
    with clones.checkout(line) as root:
        skill = skill_in(root, line)
        about = {"folder": Path(root, line.skill_path), "date": clones.date_of(line)}
        # Only one arm proposes fixes, so they come after every finding has its label.
        for template, shape, asked in (("findings", OnFindings, findings), ("fixes", OnFixes, fixes)):
            items = (Item(name, each, context_of(each, skill)) for name, each in asked.items())
            for batch in batches(items, lambda item: item.size, REQUEST_CHARACTERS):
                answers = ask(url, template, shape, items=batch, **about)[0].answers
                require_one_each((answer.item for answer in answers), len(batch))
                new = {batch[a.item - 1].id: Verdict(label=a.label, reason=a.reason) for a in answers}
                results.save("verify", line, Verdicts(by_id=results.verdicts(line) | new))


def context_of(finding: Finding, skill: Skill) -> str:
    """The text around the quotation, or else around the line, or else from the start of the file."""
    text = skill.texts.get(finding.file, "")
    near = sum(len(each) + 1 for each in text.split("\n")[: (finding.line or 1) - 1])
    words = r"\s+".join(map(re.escape, finding.quotation.split()))
    spans = [found.span() for found in re.finditer(words, text)] if words else []
    start, end = min(spans, key=lambda span: abs(span[0] - near), default=(near, near))
    return text[max(0, start - AROUND) : max(end, AROUND) + AROUND]
