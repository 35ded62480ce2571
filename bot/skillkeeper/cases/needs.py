"""What a skill's users need from it. Cases are written for these, so that none tests an invented rule."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from pydantic import Field

from skillkeeper.cases.fixes import PastFix
from skillkeeper.models.client import Models
from skillkeeper.models.structured import Phrase, Sentences
from skillkeeper.records import Record
from skillkeeper.skills.layout import SKILL_FILE, component_of
from skillkeeper.skills.skill import Skill
from skillkeeper.templates import prompt
from skillkeeper.words import wording

MAX_CHARACTERS_SHOWN = 48_000
CASES_FOR_A_NEED = 5
CASES_FOR_A_FIX = 2
MAX_CASES_FOR_A_NEED = 10


class Need(Record):
    basis: Sentences
    need: Sentences
    doubt: Sentences
    past_fix: int
    plan_only: bool
    name: Phrase


class Needs(Record):
    needs: list[Need] = Field(min_length=1)


@dataclass(frozen=True)
class Brief:
    """What the drafter knows of a skill."""

    skill: Skill
    fixes: Sequence[PastFix] = ()
    harder: bool = False
    covered: Sequence[str] = ()
    """The prompts of training cases. A held-out one would come back as a training case."""
    too_easy: Sequence[str] = ()
    objections: Sequence[str] = ()
    """Why the reviewer dropped earlier cases."""

    @property
    def shown(self) -> list[str]:
        """SKILL.md, then scripts, which hold the faults that an agent cannot see, as far as there is room."""
        texts, shown = self.skill.texts, [SKILL_FILE]
        room = MAX_CHARACTERS_SHOWN - len(texts[SKILL_FILE])
        others = [file for file in texts if file != SKILL_FILE and not file.upper().startswith("LICEN")]
        for file in sorted(others, key=lambda file: (component_of(file) != "scripts", len(texts[file]))):
            if (room := room - len(texts[file])) >= 0:
                shown.append(file)
        return shown

    def fix_of(self, need: Need) -> PastFix | None:
        return self.fixes[need.past_fix - 1] if 0 < need.past_fix <= len(self.fixes) else None


def plan_needs(models: Models, brief: Brief, cases: int) -> list[tuple[Need, int]]:
    """Each need, with its share of the cases."""

    def quotes_the_skill(planned: Needs) -> None:
        unfounded = [need.name for need in planned.needs if not is_quoted_from(need.basis, brief.skill)]
        if 2 * len(unfounded) > len(planned.needs):
            raise ValueError(
                f"the `basis` of {', '.join(unfounded)} is not one passage copied from the skill"
            )

    wanted = -(-cases // CASES_FOR_A_NEED)
    asked = prompt("cases/prompts/needs", brief=brief, wanted=wanted)
    planned = models.ask("writer", asked, Needs, check=quotes_the_skill).needs
    return _shared_out(cases, [need for need in planned if is_quoted_from(need.basis, brief.skill)], brief)


def _shared_out(cases: int, needs: Sequence[Need], brief: Brief) -> list[tuple[Need, int]]:
    """In pairs, one for each side. A doubt gets double: a gain must show in two held-out cases at least."""
    counts = [0] * len(needs)
    limits = [CASES_FOR_A_FIX if brief.fix_of(need) else MAX_CASES_FOR_A_NEED for need in needs]
    while sum(counts) < cases and (room := [n for n, limit in enumerate(limits) if counts[n] < limit]):
        counts[min(room, key=lambda n: (counts[n] + 2) / (2 if needs[n].doubt else 1))] += 2
    return [(need, count) for need, count in zip(needs, counts, strict=True) if count]


def is_quoted_from(passage: str, skill: Skill) -> bool:
    """By its words alone, since models and formatters change the marks between them."""
    words = _words(passage)
    return bool(words) and any(words in _words(text) for text in skill.texts.values())


@lru_cache(maxsize=256)
def _words(text: str) -> str:
    return wording(text.replace("_", " "))
