"""Drafting: plan the users' needs, write cases for each, sift them, and give each a side."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby

from skillkeeper.cases.drafted import WrittenCase, WrittenCases
from skillkeeper.cases.needs import Brief, Need, plan_needs
from skillkeeper.cases.sifting import Applicant, Sieve
from skillkeeper.cases.writing import as_case, require_room
from skillkeeper.errors import BudgetError, OutsideError, SkillError
from skillkeeper.models.client import Models, UnusableReplyError
from skillkeeper.parallel import in_parallel
from skillkeeper.records import digest
from skillkeeper.skills.cases import Case, Side, on_side
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.evals.loading import load_cases
from skillkeeper.state.drafts import DraftedCase, is_publishable
from skillkeeper.templates import prompt

ATTEMPTS = 2


def to_write(wanted: int) -> int:
    """More than are wanted, since some will be dropped."""
    return -(-wanted * 5 // 4)


@dataclass
class Drafter:
    models: Models
    sieve: Sieve
    folder: SkillFolder
    say: Callable[[str], None]
    kept: list[Applicant] = field(default_factory=list)
    doubted: list[Need] = field(default_factory=list)
    """The needs that the planner thought the skill would fail."""
    fault: str = ""
    cut_short_by: BudgetError | OutsideError | None = None

    def draft(self, brief: Brief, lacking: Mapping[Side, int]) -> tuple[DraftedCase, ...]:
        present = load_cases(self.folder)
        require_room(self.folder)
        brief = replace(brief, covered=[case.prompt for case in on_side(present, "train")])
        try:
            for _ in range(ATTEMPTS):
                if (wanted := sum(lacking.values()) - len(self.kept)) > 0:
                    self._attempt(brief, wanted, present)
                    brief = replace(
                        brief, fixes=(), too_easy=[*self.sieve.too_easy], objections=[*self.sieve.objections]
                    )
        except UnusableReplyError as error:
            self.fault = error.cause
        except (BudgetError, OutsideError) as error:
            self.cut_short_by = error
        return tuple(_with_sides([each.drafted for each in self.kept], lacking))

    def _attempt(self, brief: Brief, wanted: int, present: Sequence[Case]) -> None:
        earlier = [each.case for each in self.kept]
        brief = replace(brief, covered=[*brief.covered, *(case.prompt for case in earlier)])
        shares = plan_needs(self.models, brief, to_write(wanted))
        self.doubted += (need for need, _ in shares if need.doubt.strip())
        self.say(f"writing {sum(count for _, count in shares)} cases for {len(shares)} needs of its users")
        batches = in_parallel(
            lambda share: self._write(brief, *share), shares, self.models.config.concurrency
        )
        applicants = []
        for (need, _), batch in zip(shares, batches, strict=True):
            readable = list(filter(None, (self._read(brief, need, written) for written in batch)))
            self.sieve.dropped += Counter({"as malformed": len(batch) - len(readable)})
            applicants += readable
        self.say(f"trying {len(applicants)} cases without the skill")
        self.kept += self.sieve.sift(brief, applicants, [*present, *earlier])

    def _write(self, brief: Brief, need: Need, count: int) -> list[WrittenCase]:
        asked = prompt("cases/prompts/write", brief=brief, need=need, count=count)
        # A need that comes up again must get new cases, not the cached ones.
        so_far = digest(brief.covered, self.sieve.dropped)
        try:
            return self.models.ask("writer", asked, WrittenCases, repeat=so_far).cases[:count]
        except UnusableReplyError as error:
            self.fault = error.cause
            return []

    def _read(self, brief: Brief, need: Need, written: WrittenCase) -> Applicant | None:
        fix = brief.fix_of(need)
        origin = fix.origin if fix else None
        with suppress(ValueError, SkillError):
            drafted = written.kept_as(need.name, need.plan_only, basis=need.basis, origin=origin)
            if is_publishable(drafted):
                return Applicant(drafted, as_case(self.folder, drafted), need.need, fix)
        return None


def _with_sides(cases: Sequence[DraftedCase], lacking: Mapping[Side, int]) -> Iterator[DraftedCase]:
    """A need's cases go to both sides, in the proportion that is lacking. One fix's share a side."""
    given: Counter[Side] = Counter()
    sides: list[Side] = ["held-out", "train"]
    for _, group in groupby(sorted(cases, key=lambda case: case.origin or ""), lambda c: c.origin or c.id):
        side = min(sides, key=lambda side: (given[side] + 0.5) / (lacking[side] + 1e-9))
        for case in group:
            given[side] += 1
            yield case.model_copy(update={"split": side})
