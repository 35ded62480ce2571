"""The writer's part in drafting: it plans needs, and writes each batch for those that have paid so far."""

from dataclasses import dataclass, field

from skillkeeper.cases.batches import CASES_FOR_A_NEED, NeedTally, in_pairs, most_failed, shared_out
from skillkeeper.cases.context import DraftingContext
from skillkeeper.cases.drafted import WrittenCase, WrittenCases
from skillkeeper.cases.fixes import PastFix
from skillkeeper.cases.needs import plan_needs
from skillkeeper.cases.new_case import NewCase
from skillkeeper.cases.screening import Screening
from skillkeeper.models.client import Models
from skillkeeper.models.unusable import UnusableReplyError
from skillkeeper.parallel import in_parallel
from skillkeeper.progress import counted, stage
from skillkeeper.records import digest
from skillkeeper.state.drafts import MALFORMED, NeedSoFar, UserNeed, is_publishable
from skillkeeper.templates import prompt


@dataclass(frozen=True)
class PlannedNeed:
    need: UserNeed
    fix: PastFix | None
    since: int
    """How many cases had been settled when it was planned."""
    dropped_earlier: int = 0
    """In the drafts that this one continues."""


@dataclass
class CaseWriter:
    models: Models
    screening: Screening
    earlier_drafts: int
    planned: dict[str, PlannedNeed] = field(default_factory=dict)
    doubted: list[UserNeed] = field(default_factory=list)
    """The needs that the planner thought the skill would fail."""
    written: int = 0
    batches: int = 0
    fault: str = ""

    def write(self, context: DraftingContext, count: int, in_all: int, is_trial: bool) -> None:
        """The cases join those that wait for screening. `in_all` is how many the skill still lacks."""
        self.batches += 1
        share = in_pairs if is_trial else shared_out
        needs = list(self.planned.values())
        # Each trial has needs of its own, planned in the light of what was too easy.
        if is_trial or 2 * sum(share(count, self._tallies(needs))) < count:
            wanted = max(-(-in_all // CASES_FOR_A_NEED), -(-count // 2) * is_trial, 1)
            new = self._plan(context, wanted if not (is_trial and needs) else -(-count // 2))
            needs = new if is_trial else list(self.planned.values())
        shares = [each for each in zip(needs, share(count, self._tallies(needs)), strict=True) if each[1]]
        kept = len(self.screening.kept)
        why = f" ({kept} kept so far; the target is {kept + in_all})" * (self.batches > 1)
        stage(f"writing {counted(sum(count for _, count in shares), 'case')}{why}")
        replies: dict[str, list[WrittenCase]] = {}
        try:
            in_parallel(
                lambda share: replies.setdefault(share[0].need.need, self._ask(context, *share)),
                shares,
                self.models.config.concurrency,
            )
        finally:  # one call's failure must not lose the others' cases
            for planned, _ in shares:
                for written in replies.get(planned.need.need, ()):
                    self._add(planned, written)

    @property
    def most_failed(self) -> tuple[str, int]:
        """The need that the skill has failed most, and how many more cases it takes to show a gain there."""
        tallies = self._tallies(list(self.planned.values()))
        worst = most_failed(tallies)
        return ("", 0) if worst is None else (list(self.planned)[worst], tallies[worst].short_of_a_gain)

    @property
    def so_far(self) -> tuple[NeedSoFar, ...]:
        needs = list(self.planned.values())
        return tuple(
            NeedSoFar(
                need=each.need,
                origin=each.fix.origin if each.fix else None,
                dropped=tally.settled - tally.kept,
            )
            for each, tally in zip(needs, self._tallies(needs), strict=True)
        )

    def _plan(self, context: DraftingContext, wanted: int) -> list[PlannedNeed]:
        needs = {need.need: need for need in plan_needs(self.models, context, wanted, self._label)}
        self.doubted += (need for need in needs.values() if need.doubt.strip() and need not in self.doubted)
        for name, need in needs.items():
            if name not in self.planned or not self._tallies([self.planned[name]])[0].room:
                fix = context.fixes[need.past_fix - 1] if 0 < need.past_fix <= len(context.fixes) else None
                self.planned[name] = PlannedNeed(need, fix, len(self.screening.settled))
        return [self.planned[name] for name in needs]

    def _tallies(self, needs: list[PlannedNeed]) -> list[NeedTally]:
        def tally(planned: PlannedNeed) -> NeedTally:
            own = [each for each in self.screening.settled[planned.since :] if each.need == planned.need.need]
            kept = [each for each in own if each in self.screening.kept]
            failed = sum(each.failed_with_skill for each in kept)
            settled = len(own) + planned.dropped_earlier
            return NeedTally(bool(planned.need.doubt.strip()), bool(planned.fix), settled, len(kept), failed)

        return [tally(each) for each in needs]

    def _ask(self, context: DraftingContext, planned: PlannedNeed, count: int) -> list[WrittenCase]:
        need, fix = planned.need, planned.fix
        written = [each.case.prompt for each in self.screening.kept if each.need == need.need]
        asked = prompt(
            "cases/prompts/write", context=context, need=need, fix=fix, count=count, written=written
        )
        try:
            return self.models.ask("writer", asked, WrittenCases, repeat=self._label).cases[:count]
        except UnusableReplyError as error:
            self.fault = error.cause
            return []

    def _add(self, planned: PlannedNeed, written: WrittenCase) -> None:
        need, fix = planned.need, planned.fix
        self.written += 1
        try:
            drafted = written.kept_as(need.name, need.plan_only, basis=need.basis, origin=fix and fix.origin)
        except ValueError:
            drafted = None
        if drafted and is_publishable(drafted):
            self.screening.waiting.append(NewCase.of(self.screening.folder, drafted, need.need, fix))
        else:
            self.screening.dropped[MALFORMED] += 1

    @property
    def _label(self) -> str:
        """A need that comes up again must get new cases, not the cached ones."""
        return digest(self.earlier_drafts, self.batches)
