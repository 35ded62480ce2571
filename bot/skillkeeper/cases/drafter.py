"""Drafting in batches: a trial of a few cases, and then the rest, unless the skill proves needless."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

from skillkeeper.cases.batches import FEWEST_HELD_OUT, FIRST_BATCH, SMALL_BATCH
from skillkeeper.cases.context import DraftingContext
from skillkeeper.cases.needs import is_quoted_from
from skillkeeper.cases.new_case import NewCase
from skillkeeper.cases.screening import Screening
from skillkeeper.cases.skill_drafts import SkillDrafts
from skillkeeper.cases.trials import Trials, rollouts_for
from skillkeeper.cases.writer import CaseWriter, PlannedNeed
from skillkeeper.cases.writing import require_room
from skillkeeper.errors import BudgetError, OutsideError
from skillkeeper.models.unusable import UnusableReplyError
from skillkeeper.progress import counted, stage
from skillkeeper.skills.cases import Side
from skillkeeper.skills.evals.loading import load_cases
from skillkeeper.state.drafts import BaselineScores, DraftedCase, DraftProgress, is_publishable
from skillkeeper.workshop import Workshop

TRIAL_CASES = FIRST_BATCH + SMALL_BATCH
FEW_KEPT = 0.15
"""Of the fair cases. At this share or less, the student does about as well without the skill."""
FRUITLESS_BATCHES = 3
NEARLY_DONE = 2
TRIES = 2
GROWTH = 5


class Drafter:
    def __init__(
        self,
        workshop: Workshop,
        drafts: SkillDrafts,
        context: DraftingContext,
        lacking: Mapping[Side, int],
        rollouts: float,
    ) -> None:
        require_room(folder := drafts.merged)
        self._workshop, self._drafts, self._context, self._lacking = workshop, drafts, context, lacking
        self._last_rollout = workshop.budget.rollouts + rollouts
        self._trials = Trials(workshop.runner, context, drafts.shortening)
        self.screening = Screening(workshop.models, self._trials, folder, load_cases(folder))
        # A draft that was cut short before it wrote anything is asked for again, so the cache can answer.
        earlier = sum(bool(each.settings or each.written) for each in drafts.all)
        self.writer = CaseWriter(workshop.models, self.screening, earlier)
        self.not_needed: BaselineScores | None = None
        self.stopped_by = ""
        self.cut_short_by: BudgetError | OutsideError | None = None

    def run(self) -> None:
        screening, fruitless = self.screening, 0
        try:
            self._take_over()
            while self._short > 0 and not self.not_needed:
                if self._rollouts_left < 2:
                    self.stopped_by = "It stopped to stay within `rollouts` under [budget]."
                    return
                if fruitless >= FRUITLESS_BATCHES * (2 if self._short <= NEARLY_DONE else 1):
                    self.stopped_by = f"It stopped after {fruitless} batches in a row gave no case."
                    return
                kept = len(screening.kept)
                self._batch()
                if self.writer.fault and not self.writer.written:
                    return
                fruitless = 0 if len(screening.kept) > kept else fruitless + 1
                self.not_needed = self._comparison() if self._gains_little else None
            self.writer.fault = ""
        except (BudgetError, OutsideError) as error:
            if isinstance(error, UnusableReplyError) and not screening.waiting:
                self.writer.fault = error.cause
            else:
                self.cut_short_by = error

    @property
    def progress(self) -> DraftProgress | None:
        screening = self.screening
        cases = {
            each.drafted.id: each.so_far for each in (*screening.kept, *screening.easy, *screening.waiting)
        }
        progress = DraftProgress(needs=self.writer.so_far, cases=cases)
        has_begun = cases or screening.settled
        return progress if self.cut_short_by and has_begun and is_publishable(progress) else None

    def _take_over(self) -> None:
        """What earlier drafts paid for. Cases that were too easy are just right for measuring a cut."""
        screening, fixes = self.screening, {fix.origin: fix for fix in self._context.fixes}
        self._continue(progress := self._drafts.progress(self._context.harder) or DraftProgress())

        def waiting(drafted: DraftedCase) -> NewCase:
            fix = fixes.get(drafted.origin or "")
            drafted = drafted.model_copy(update={"origin": fix and fix.origin})
            need = progress.cases[drafted.id].need if drafted.id in progress.cases else drafted.basis
            screening.waiting.append(case := NewCase.of(screening.folder, drafted, need, fix))
            return case

        spare = [each for each in self._drafts.easy if each.id not in progress.cases]
        easy = [waiting(each) for each in spare if self._drafts.shortening]
        for drafted in self._drafts.untried:
            waiting(drafted)
        for each in screening.without_copies([each for each in easy if not each.flaw]):
            screening.keep(each)

    def _continue(self, progress: DraftProgress) -> None:
        """Restores what a draft knew when it was cut short, so that the break decides nothing."""
        screening, fixes = self.screening, {fix.origin: fix for fix in self._context.fixes}
        for each in progress.needs:
            fix = fixes.get(each.origin or "")
            if is_quoted_from(each.need.basis, self._context.skill) and (fix or not each.origin):
                self.writer.planned[each.need.need] = PlannedNeed(each.need, fix, 0, each.dropped)

        def restored(cases: Sequence[DraftedCase]) -> list[NewCase]:
            known = ((each, progress.cases[each.id]) for each in cases if each.id in progress.cases)
            return [
                replace(NewCase.of(screening.folder, each, earlier.need, None), earlier=earlier)
                for each, earlier in known
            ]

        screening.kept += restored(self._drafts.cases)
        screening.settled += screening.kept
        screening.easy += restored([] if self._drafts.shortening else self._drafts.easy)

    def _batch(self) -> None:
        is_trial = not self._drafts.shortening and self._fair < TRIAL_CASES and len(self.screening.kept) < 2
        count = min(self._batch_size(is_trial), self._rollouts_left // 2) - len(self._ready)
        if count > 0:
            self.writer.write(self._told, int(count), self._short, is_trial)
        # Those that were mended or lost have their second try at once.
        while batch := self._ready:
            stage(f"trying {counted(len(batch), 'new case')}, to keep only those that need the skill")
            self.screening.screen(self._told, batch, is_trial)
        lost = [each.loss for each in self.screening.waiting if each.loss]
        is_down = any(each.loss in ("outage", "machine") for each in lost)
        if self._short > 0 and len(lost) >= SMALL_BATCH and (is_down or count > 0):
            raise OutsideError("Drafted cases could not be tried.", lost[0].unmet[0])

    def _batch_size(self, is_trial: bool) -> int:
        if is_trial:
            has_begun = self.screening.settled or self.screening.easy
            return SMALL_BATCH if has_begun or self._short < SMALL_BATCH else FIRST_BATCH
        kept = len(self.screening.kept)
        share_kept = max((kept + 1) / (len(self.screening.settled) + 1), 0.5)
        enough = math.ceil(self._short / share_kept) + self._short // 8
        # One or two lucky cases do not earn a large batch.
        return max(min(enough, max(GROWTH * kept, FIRST_BATCH)), 2)

    def _comparison(self) -> BaselineScores:
        fair = [*self.screening.kept, *self.screening.easy]
        unaided = [each for each in fair if not each.with_skill]
        self._trials.run_with_skill(unaided[: int(min(len(unaided), max(self._rollouts_left, 0)))])
        scored = [each for each in fair if each.with_skill and not each.with_skill.grade.loss]
        return BaselineScores(
            cases=len(scored),
            with_skill=sum(not each.failed_with_skill for each in scored),
            without_skill=sum(each.passed_without_skill for each in scored),
        )

    @property
    def _gains_little(self) -> bool:
        """Never while a need that the skill fails is worth pursuing, or when the work is half done."""
        kept, is_pursuing = len(self.screening.kept), bool(self.writer.most_failed[1])
        return (
            self._fair >= TRIAL_CASES
            and kept <= FEW_KEPT * self._fair
            and kept < self._short
            and not is_pursuing
        )

    @property
    def _fair(self) -> int:
        return len(self.screening.kept) + len(self.screening.easy)

    @property
    def _short(self) -> int:
        short = sum(self._lacking.values()) - len(self.screening.kept)
        decides_the_gate = self._lacking.get("held-out", 0) >= FEWEST_HELD_OUT and not self._drafts.shortening
        return max(short, self.writer.most_failed[1] * decides_the_gate)

    @property
    def _rollouts_left(self) -> float:
        return min(self._last_rollout - self._workshop.budget.rollouts, 1e6)

    @property
    def _ready(self) -> list[NewCase]:
        """The waiting cases that there are rollouts for."""
        ready = [each for each in self.screening.waiting if each.losses < TRIES]
        return ready[: sum(cost <= self._rollouts_left for cost in accumulate(map(rollouts_for, ready)))]

    @property
    def _told(self) -> DraftingContext:
        """With what this draft has learnt so far."""
        context, screening = self._context, self.screening
        drawn_on = {each.drafted.origin for each in (*screening.settled, *screening.waiting)}
        return replace(
            context,
            fixes=() if self.writer.planned else [fix for fix in context.fixes if fix.origin not in drawn_on],
            covered=[*dict.fromkeys((*context.covered, *(each.case.prompt for each in screening.kept)))],
            too_easy=[*dict.fromkeys((*context.too_easy, *(each.case.prompt for each in screening.easy)))],
            objections=[*context.objections, *screening.objections],
        )
