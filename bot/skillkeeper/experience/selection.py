"""Choosing the bank entries that bear on a proposal: embeddings shortlist, and a model decides."""

import re
from collections.abc import Sequence

from skillkeeper.experience.bounds import numbering
from skillkeeper.experience.shortlist import nearest
from skillkeeper.models.client import Models
from skillkeeper.models.structured import Sentences
from skillkeeper.records import Record
from skillkeeper.skills.skill import Skill
from skillkeeper.state.bank import Entry
from skillkeeper.state.proposal import Proposal
from skillkeeper.templates import redacted_prompt

MOST_SELECTED = 5
SHORTLIST = 10
MOST_HEADINGS = 40
# Nearly every gap has these words, and they draw it to entries about front matter and installing.
_THE_SKILL = re.compile(r"\b(?:the|this|a) skill\b", re.IGNORECASE)


class Selection(Record):
    reason: Sentences
    entries: list[int]


def select(
    models: Models,
    entries: Sequence[Entry],
    skill: Skill,
    proposal: Proposal,
    gaps: Sequence[str],
    feedback: float | None,
) -> dict[str, Entry]:
    """By provenance id: EXP-1, EXP-2 and so on. With nothing relevant, no model is called."""
    # A gap leaves the subject out, as most entries do. The problem finds those that name the same tool.
    queries = [_THE_SKILL.sub("the text", each) for each in (*(gaps or [proposal.change]), proposal.problem)]
    shortlist = nearest(models.embedder, entries, queries, SHORTLIST)
    # An outline is enough to tell what fits. The fuser reads the whole skill, and may pass an entry over.
    headings = re.findall(r"(?m)^#{1,3} .+", skill.document.text)[:MOST_HEADINGS]
    values = {"skill": skill, "headings": headings, "proposal": proposal, "feedback": feedback}
    return chosen_from(shortlist, models, "experience/prompts/select", **values)


def chosen_from(
    shortlist: Sequence[Entry], models: Models, template: str, **values: object
) -> dict[str, Entry]:
    if not shortlist:
        return {}

    def names_entries(selection: Selection) -> None:
        if not all(1 <= number <= len(shortlist) for number in selection.entries):
            raise ValueError(f"entries are numbered 1 to {len(shortlist)}")

    asked = redacted_prompt(template, shortlist=shortlist, most=MOST_SELECTED, **values)
    shape = numbering(Selection, "entries", len(shortlist), MOST_SELECTED)
    numbers = dict.fromkeys(models.ask("writer", asked, shape, check=names_entries).entries)
    return {f"EXP-{rank}": shortlist[number - 1] for rank, number in enumerate(numbers, start=1)}
