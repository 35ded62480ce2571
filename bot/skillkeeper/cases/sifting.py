"""Which drafted cases are worth keeping, cheapest test first."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

import regex

from skillkeeper.cases.fixes import PastFix
from skillkeeper.cases.needs import Brief
from skillkeeper.errors import OutsideError
from skillkeeper.models.client import Models
from skillkeeper.models.embeddings import Embedder
from skillkeeper.models.structured import Sentences
from skillkeeper.records import Record
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.runner import Runner
from skillkeeper.rollouts.trajectory import Grade
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill, no_skill
from skillkeeper.state.drafts import DraftedCase
from skillkeeper.templates import prompt
from skillkeeper.words import wording

NEAR_DUPLICATE = 0.95
SHARED_PAIRS = 0.7
"""Of neighbouring letters, in scripts other than Latin."""
TOO_EASY = "passed without the skill"


@dataclass(frozen=True)
class Applicant:
    drafted: DraftedCase
    case: Case
    need: str
    fix: PastFix | None = None


class Objection(Record):
    case: int
    reason: Sentences


class Audit(Record):
    unfair: list[Objection]


@dataclass
class Sieve:
    models: Models
    runner: Runner
    dropped: Counter[str] = field(default_factory=Counter)
    too_easy: list[str] = field(default_factory=list)
    objections: list[str] = field(default_factory=list)

    def sift(self, brief: Brief, applicants: list[Applicant], present: Sequence[Case]) -> list[Applicant]:
        new = self._without(
            "as near duplicates", applicants, _repeats(self.models.embedder, applicants, present)
        )
        fair = self._without("as unfair", new, self._unfair(brief, new))
        return self._needing(brief.skill, self._showing_their_fix(fair))

    def _without(self, why: str, applicants: list[Applicant], unwanted: Sequence[bool]) -> list[Applicant]:
        self.dropped += Counter({why: sum(unwanted)})
        return [each for each, goes in zip(applicants, unwanted, strict=True) if not goes]

    def _unfair(self, brief: Brief, applicants: list[Applicant]) -> list[bool]:
        if not applicants:
            return []
        cases = [each.drafted for each in applicants]
        asked = prompt("cases/prompts/audit", brief=brief, cases=cases)
        audit = self.models.ask("reviewer", asked, Audit)
        self.objections += (each.reason for each in audit.unfair)
        objected = {each.case for each in audit.unfair}
        unfair = [number in objected for number in range(1, len(applicants) + 1)]
        # Where most of a need's cases are unfair, so is the need, and the rest slipped through.
        balance: Counter[str] = Counter()
        for each, is_unfair in zip(applicants, unfair, strict=True):
            balance[each.need] += 1 if is_unfair else -1
        return [
            is_unfair or balance[each.need] > 0 for each, is_unfair in zip(applicants, unfair, strict=True)
        ]

    def _showing_their_fix(self, applicants: list[Applicant]) -> list[Applicant]:
        before = self._grades(applicants, lambda each: each.fix.before if each.fix else None)
        after = self._grades(applicants, lambda each: each.fix.after if each.fix else None)
        shown = {case for case, grade in before.items() if grade.failed and after[case].passed}
        unwanted = [bool(each.fix) and each.case.id not in shown for each in applicants]
        return self._without("that did not show their fix", applicants, unwanted)

    def _needing(self, skill: Skill, applicants: list[Applicant]) -> list[Applicant]:
        """One that passes unaided stays only if it fails with the skill, which then does harm."""
        unaided = self._grades(applicants, lambda _: no_skill(skill.name))
        runnable = self._without(
            "that could not be run", applicants, [unaided[each.case.id].score is None for each in applicants]
        )
        aided = self._grades(runnable, lambda each: skill if unaided[each.case.id].passed else None)
        easy = [each.case.id in aided and not aided[each.case.id].failed for each in runnable]
        self.too_easy += (each.case.prompt for each, is_easy in zip(runnable, easy, strict=True) if is_easy)
        return self._without(f"that {TOO_EASY}", runnable, easy)

    def _grades(
        self, applicants: list[Applicant], version: Callable[[Applicant], Skill | None]
    ) -> dict[str, Grade]:
        # Under a label of their own: a rollout that picked a case must not also score it.
        jobs = [Job(skill, each.case, "sifting") for each in applicants if (skill := version(each))]
        grades = [rollout.grade for rollout in self.runner.run(jobs)]
        # Or an outage would drop, for good, drafts that were paid for.
        if lost := next((grade for grade in grades if grade.loss in ("outage", "machine")), None):
            raise OutsideError("Drafted cases could not be tried.", lost.unmet[0])
        return {job.case.id: grade for job, grade in zip(jobs, grades, strict=True)}


def _repeats(embedder: Embedder, applicants: Sequence[Applicant], present: Sequence[Case]) -> list[bool]:
    """Two cases are alike when both what they ask and what they start from are."""
    cases = [*present, *(each.case for each in applicants)]
    if not applicants:
        return []
    asked, given = [case.prompt for case in cases], [_starting_point(case) for case in cases]
    prompts, inputs = embedder.embed(asked), embedder.embed(given)
    kept = list(range(len(present)))
    for number in range(len(present), len(cases)):
        if not kept:
            kept.append(number)
            continue
        asks, starts = (
            (vectors[kept] @ vectors[number]) * [_could_be_alike(texts[each], texts[number]) for each in kept]
            for vectors, texts in ((prompts, asked), (inputs, given))
        )
        # Cases with one prompt must share a side, whatever their files.
        same = (asks > 0.9999) & [_foreign_pairs(asked[n]) == _foreign_pairs(asked[number]) for n in kept]
        if not (same | ((asks > NEAR_DUPLICATE) & (starts > NEAR_DUPLICATE))).any():
            kept.append(number)
    return [number not in kept for number in range(len(present), len(cases))]


def _could_be_alike(one: str, other: str) -> bool:
    """The default embedder knows English alone, and to it most texts in another script are the same."""
    first, second = _foreign_pairs(one), _foreign_pairs(other)
    return len(first & second) >= SHARED_PAIRS * len(first | second)


@lru_cache(maxsize=512)
def _foreign_pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(regex.findall(r"[^\p{Latin}\P{L}]", wording(text))))


def _starting_point(case: Case) -> str:
    return "\n".join((*(text[:1000].decode(errors="replace") for text in case.files.values()), *case.setup))
