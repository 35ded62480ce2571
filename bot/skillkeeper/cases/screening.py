"""Which new cases are kept. The reviewer comes last, so it reads few cases, and sees how each went."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from skillkeeper.cases.context import DraftingContext
from skillkeeper.cases.duplicates import near_copies
from skillkeeper.cases.new_case import NewCase
from skillkeeper.cases.review import Objection, objections_to
from skillkeeper.cases.trials import Trials
from skillkeeper.models.client import Models
from skillkeeper.skills.cases import Case
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.state.drafts import DUPLICATE, MALFORMED, TOO_EASY, UNFAIR, is_publishable, why_dropped


@dataclass
class Screening:
    """A case leaves `waiting` only for a reason of its own, so an error at any point loses none."""

    models: Models
    trials: Trials
    folder: SkillFolder
    present: Sequence[Case]
    waiting: list[NewCase] = field(default_factory=list)
    kept: list[NewCase] = field(default_factory=list)
    easy: list[NewCase] = field(default_factory=list)
    settled: list[NewCase] = field(default_factory=list)
    """Kept or dropped."""
    dropped: Counter[str] = field(default_factory=Counter)
    objections: list[str] = field(default_factory=list)
    has_mended: bool = False

    def screen(self, context: DraftingContext, batch: Sequence[NewCase], is_trial: bool) -> None:
        """In a trial the easy cases are reviewed too: a lax check would make the skill look needless."""
        batch = self.without_copies(batch)
        # A misworded check shows when a right answer fails it, and such checks seldom come alone.
        both_ways = is_trial or self.has_mended or any(each.was_mended for each in batch)
        self.trials.run(batch, both_ways)
        for each in batch:
            if each.flaw and (each.was_mended or not each.flaw.is_in_a_check):
                self._drop(each, each.flaw.reason, each.flaw.cause)
        tried = [each for each in batch if each in self.waiting and not each.loss]
        reviewed = [each for each in tried if not each.was_mended and (is_trial or not each.is_easy)]
        objections = objections_to(self.models, context, reviewed)
        # Where most of a need's cases are unfair, so is the need, and the rest slipped through.
        balance: Counter[str] = Counter()
        for each in reviewed:
            balance[each.need] += 1 if each in objections and not objections[each].checks else -1
        for each in tried:
            self._settle(each, objections.get(each), balance[each.need] > 0)

    def without_copies(self, batch: Sequence[NewCase]) -> list[NewCase]:
        earlier = [*self.present, *(each.case for each in (*self.kept, *self.easy))]
        copies = near_copies(self.models.embedder, [each.case for each in batch], earlier)
        for each, is_copy in zip(batch, copies, strict=True):
            if is_copy:
                self._drop(each, DUPLICATE, "A case was another's with small changes.")
        return [each for each in batch if each in self.waiting]

    def keep(self, case: NewCase) -> None:
        self.waiting.remove(case)
        self.settled.append(case)
        self.kept.append(case)

    def _settle(self, case: NewCase, objection: Objection | None, need_is_unfair: bool) -> None:
        if objection and objection.checks and not need_is_unfair:
            self._mend(case, objection)
        elif case.flaw:
            self._drop(case, case.flaw.reason, case.flaw.cause)
        elif objection or need_is_unfair:
            self._drop(case, UNFAIR, objection.reason if objection else "")
        elif case.is_easy:
            self._drop(case, TOO_EASY)
            self.easy.append(case)
        else:
            self.keep(case)

    def _mend(self, case: NewCase, objection: Objection) -> None:
        """It waits for a new trial, and is not mended twice."""
        checks = tuple(each.assertion for each in objection.checks)
        if not is_publishable(drafted := case.drafted.model_copy(update={"assertions": checks})):
            return self._drop(case, MALFORMED)
        mended = NewCase.of(self.folder, drafted, case.need, case.fix)
        mended.was_mended = self.has_mended = True
        self.waiting[self.waiting.index(case)] = mended
        return self._object(objection.reason)

    def _drop(self, case: NewCase, reason: str, cause: str = "") -> None:
        self.waiting.remove(case)
        self.settled.append(case)
        self.dropped[reason] += 1
        case.why_dropped = f"{why_dropped(reason)} {cause}".strip()
        self._object(cause)

    def _object(self, cause: str) -> None:
        if cause and cause not in self.objections:
            self.objections.append(cause)
