"""What a skill's users need from it. Cases are written for these, so that none tests an invented rule."""

from functools import lru_cache

from pydantic import Field

from skillkeeper.cases.context import DraftingContext
from skillkeeper.models.client import Models
from skillkeeper.records import Record
from skillkeeper.skills.skill import Skill
from skillkeeper.state.drafts import UserNeed
from skillkeeper.templates import prompt
from skillkeeper.words import wording


class UserNeeds(Record):
    needs: list[UserNeed] = Field(min_length=1)


def plan_needs(models: Models, context: DraftingContext, wanted: int, repeat: str) -> list[UserNeed]:
    def quotes_the_skill(planned: UserNeeds) -> None:
        unfounded = [need.name for need in planned.needs if not is_quoted_from(need.basis, context.skill)]
        if 2 * len(unfounded) > len(planned.needs):
            raise ValueError(
                f"the `basis` of {', '.join(unfounded)} is not one passage copied from the skill"
            )

    asked = prompt("cases/prompts/needs", context=context, wanted=wanted)
    planned = models.ask("writer", asked, UserNeeds, check=quotes_the_skill, repeat=repeat).needs
    return [need for need in planned if is_quoted_from(need.basis, context.skill)]


def is_quoted_from(passage: str, skill: Skill) -> bool:
    """By its words alone, since models and formatters change the marks between them."""
    words = _words(passage)
    return bool(words) and any(words in _words(text) for text in skill.texts.values())


@lru_cache(maxsize=256)
def _words(text: str) -> str:
    return wording(text.replace("_", " "))
