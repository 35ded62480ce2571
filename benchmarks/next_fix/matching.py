"""A separate model says which finding, if any, is the fault that the maintainer fixed."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random

from skillkeeper.errors import ReplyError
from skillkeeper.records import Record
from skillkeeper.templates import shortened

from .asking import ask, batches, require_one_each
from .clones import Clones
from .dataset import SEED, Line
from .records import ARMS, FIRST, Finding, Match, Results, Run

DIFF_CHARACTERS, REQUEST_CHARACTERS = 5000, 24_000


@dataclass(frozen=True)
class Item:
    line: Line
    arm: str
    run: Run
    diff: str

    @property
    def findings(self) -> Sequence[Finding]:
        """Those that count."""
        return self.run.findings if self.line.kind == "a" else self.run.findings[:FIRST]

    @property
    def size(self) -> int:
        return len(self.diff) + sum(len(each.quotation) + len(each.fault) for each in self.findings)


class Answer(Record):
    item: int
    reason: str
    finding: int | None


class Answers(Record):
    answers: tuple[Answer, ...]


def unmatched(lines: Sequence[Line], clones: Clones, results: Results) -> list[list[Item]]:
    """The items of each request. They are shuffled, so that an item's place does not tell its arm."""
    items = [
        Item(line, arm, run, shortened(clones.fix_of(line), DIFF_CHARACTERS))
        for line in lines
        for arm in ARMS
        if (run := results.finished(arm, line)) and not results.match(arm, line)
    ]
    Random(SEED).shuffle(items)
    return list(batches(items, lambda item: item.size, REQUEST_CHARACTERS))


def match(url: str, items: Sequence[Item], results: Results) -> None:
    answers = ask(url, "match", Answers, items=items)[0].answers
    require_one_each((answer.item for answer in answers), len(items))
    for answer in answers:
        item = items[answer.item - 1]
        if answer.finding is not None and not 1 <= answer.finding <= len(item.findings):
            raise ReplyError("The reply names a finding that is not there.", "Run again.")
        found = Match(run=item.run.id, rank=answer.finding, reason=answer.reason)
        results.save(f"match/{item.arm}", item.line, found)
