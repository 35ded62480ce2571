"""A case between its writing and the decision to keep or drop it."""

from dataclasses import dataclass
from typing import NamedTuple, Self

from skillkeeper.cases.fixes import PastFix
from skillkeeper.cases.writing import as_case
from skillkeeper.errors import SkillError
from skillkeeper.rollouts.trajectory import Grade, Rollout
from skillkeeper.skills.cases import Case
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.state.drafts import MALFORMED, CaseSoFar, DraftedCase


class CaseFlaw(NamedTuple):
    reason: str
    """What the case is dropped as, unless it is mended."""
    cause: str
    is_in_a_check: bool = True


@dataclass(eq=False)
class NewCase:
    drafted: DraftedCase
    case: Case
    need: str
    fix: PastFix | None = None
    flaw: CaseFlaw | None = None
    was_mended: bool = False
    with_skill: Rollout | None = None
    without_skill: Rollout | None = None
    loss: Grade | None = None
    """Its last trial was lost to the provider or the harness, which says nothing about the case."""
    losses: int = 0
    why_dropped: str = ""
    earlier: CaseSoFar | None = None
    """How it went, if it was settled in a draft that this one continues."""

    @classmethod
    def of(cls, folder: SkillFolder, drafted: DraftedCase, need: str, fix: PastFix | None) -> Self:
        try:
            return cls(drafted, as_case(folder, drafted), need, fix)
        except SkillError as error:
            return cls(
                drafted, Case(drafted.id, drafted.prompt, ()), need, fix, CaseFlaw(MALFORMED, error.cause)
            )

    @property
    def passed_without_skill(self) -> bool:
        if self.without_skill:
            return self.without_skill.grade.passed
        return bool(self.earlier and self.earlier.passed_without_skill)

    @property
    def failed_with_skill(self) -> bool:
        if self.with_skill:
            return self.with_skill.grade.failed
        return bool(self.earlier and self.earlier.failed_with_skill)

    @property
    def so_far(self) -> CaseSoFar:
        return CaseSoFar(
            need=self.need,
            failed_with_skill=self.failed_with_skill,
            passed_without_skill=self.passed_without_skill,
        )

    @property
    def is_easy(self) -> bool:
        """One that passes without the skill stays if it fails with the skill, which then does harm."""
        return self.passed_without_skill and not self.failed_with_skill

    @property
    def shown_run(self) -> Rollout | None:
        """The run that tells the reviewer most about the checks."""
        runs = (self.with_skill, self.without_skill)
        return next((run for run in runs if run and not run.grade.loss), None)
