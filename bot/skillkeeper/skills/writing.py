"""Asking the writer for edits to a skill: the files that it sees, and a reply whose edits apply."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from skillkeeper.models.client import Models
from skillkeeper.models.structured import Phrase
from skillkeeper.records import Record
from skillkeeper.skills.edits import Edit, apply_edits
from skillkeeper.skills.layout import SKILL_FILE
from skillkeeper.skills.skill import Skill
from skillkeeper.templates import Prompt

MAX_CHARACTERS_SHOWN = 24_000
"""Of the files that are only mentioned."""

Shape = TypeVar("Shape", bound=Record)


class WrittenEdit(Edit):
    why: Phrase

    @property
    def cited(self) -> Sequence[int | str]:
        """The items of the prompt that it rests on, by their numbers or ids."""
        return ()


def files_to_show(skill: Skill, edits: Iterable[Edit] = (), mentions: Iterable[str] = ()) -> list[str]:
    """SKILL.md, the files that `edits` touch and, as far as there is room, those that `mentions` name."""
    needed, mentioned = {SKILL_FILE, *(edit.file for edit in edits)}, "\n".join(mentions)
    shown, room = [], MAX_CHARACTERS_SHOWN
    for file, text in skill.texts.items():
        if file in needed:
            shown.append(file)
        elif file in mentioned and len(text) <= room:
            shown.append(file)
            room -= len(text)
    return shown


def ask_for_edits(
    models: Models,
    skill: Skill,
    asked: Prompt,
    shape: type[Shape],
    edits_in: Callable[[Shape], Sequence[Edit]],
    repeat: str = "",
) -> Shape:
    """The writer gets one repair if its edits do not apply, change nothing, or `edits_in` refuses them."""

    def applies(reply: Shape) -> None:
        if (edits := edits_in(reply)) and apply_edits(skill, edits) == skill:
            raise ValueError("the edits change nothing")

    return models.ask("writer", asked, shape, check=applies, repeat=repeat)
