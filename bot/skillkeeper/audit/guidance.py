"""Where to look: bank entries that suit the skill, and its own latest changes."""

from collections.abc import Sequence

from skillkeeper.experience.selection import chosen_from
from skillkeeper.experience.shortlist import nearest
from skillkeeper.git.repository import Repository
from skillkeeper.history.diffs import diff_for_distilling
from skillkeeper.history.records import Update
from skillkeeper.models.client import Models
from skillkeeper.redaction import redacted
from skillkeeper.skills.layout import component_of
from skillkeeper.skills.skill import Skill
from skillkeeper.skills.snippets import code_blocks
from skillkeeper.state.bank import Entry

SHORTLIST = 20
"""Longer than a search's, since it is paid for once."""
MOST_PASSAGES, PASSAGE_CHARACTERS = 24, 600
CHANGE_TOKENS = (1500, 600, 300)
"""For each of the changes that are shown, newest first."""
CHANGES_SHOWN = len(CHANGE_TOKENS)


def select_lessons(models: Models, entries: Sequence[Entry], skill: Skill) -> dict[str, Entry]:
    # Other repositories' advice on style would crowd out the entries that say how to find a fault.
    useful = [each for each in entries if each.look_for or not all(o.source for o in each.origins)] or entries
    shortlist = nearest(models.embedder, useful, [*_traits(skill), *_passages(skill)], SHORTLIST)
    return chosen_from(shortlist, models, "audit/prompts/select", skill=skill)


def latest_changes(repository: Repository, updates: Sequence[Update]) -> list[str]:
    """`updates` are the skill's own, newest first."""
    return [
        redacted(f"{each.subject}\n{diff_for_distilling(repository, each, tokens).text}")
        for each, tokens in zip(updates, CHANGE_TOKENS, strict=False)
    ]


def _passages(skill: Skill) -> list[str]:
    """Entries name constructs and tools, which only the skill's own text can match. Evenly spread over it."""
    places = [
        (text, start)
        for file, text in skill.texts.items()
        if component_of(file) in ("instructions", "references", "scripts")
        for start in range(0, len(text), PASSAGE_CHARACTERS)
    ]
    step = len(places) // MOST_PASSAGES + 1
    return [text[start : start + PASSAGE_CHARACTERS] for text, start in places[::step]]


def _traits(skill: Skill) -> list[str]:
    """What the skill is for, and the faults that its parts allow."""
    languages = {
        block.language
        for file, text in skill.texts.items()
        if file.endswith(".md")
        for block in code_blocks(text)
    }
    traits = {
        skill.document.description or skill.name: True,
        "Rules, examples and references disagree, or one is stale after a change.": True,
        "A documented shell command fails, or assumes a name or default that differs between users.": bool(
            languages & {"bash", "sh", "shell", "zsh", "console"}
        ),
        "A bundled script crashes or mishandles real input.": "scripts" in map(component_of, skill.files),
        "A snippet uses an API, option or format that has changed or is wrong.": bool(
            languages - {"", "markdown"}
        ),
    }
    return [query for query, applies in traits.items() if applies]
