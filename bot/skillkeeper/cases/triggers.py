"""Drafting trigger queries."""

from collections.abc import Mapping

from pydantic import Field

from skillkeeper.models.client import Models
from skillkeeper.models.structured import Sentences
from skillkeeper.records import Record
from skillkeeper.skills.skill import Skill
from skillkeeper.state.drafts import DraftedQuery, is_publishable
from skillkeeper.templates import prompt
from skillkeeper.words import wording

OF_EACH_KIND = 10
MAX_SIBLINGS = 15


class Requests(Record):
    should_load: list[Sentences] = Field(min_length=2)
    near_misses: list[Sentences] = Field(min_length=2)


def draft_queries(models: Models, skill: Skill, siblings: Mapping[str, str]) -> tuple[DraftedQuery, ...]:
    """`siblings` holds the descriptions of the repository's other skills, by name."""
    others = list(siblings.items())
    if len(others) > MAX_SIBLINGS:
        nearest = models.embedder.rank(list(siblings.values()), [skill.document.description])
        others = [others[index] for index in nearest[:MAX_SIBLINGS]]
    asked = prompt("cases/prompts/triggers", skill=skill, siblings=others, count=OF_EACH_KIND)
    written, queries = models.ask("writer", asked, Requests), dict[str, DraftedQuery]()
    for should_trigger, texts in ((True, written.should_load), (False, written.near_misses)):
        for number, text in enumerate(filter(is_publishable, filter(str.strip, texts[:OF_EACH_KIND]))):
            query = DraftedQuery(
                query=text, should_trigger=should_trigger, split="train" if number % 2 else "held-out"
            )
            queries.setdefault(wording(text) or text, query)
    return tuple(queries.values())
