"""A model retells an episode as cases that stand alone."""

from collections.abc import Sequence
from typing import Any

from skillkeeper.cases.context import DraftingContext
from skillkeeper.cases.drafted import WrittenCase
from skillkeeper.cases.imported.suggestions import ImportedCase
from skillkeeper.cases.transcripts.episode import SIGNS, Episode, clipped, step_with_texts, thinned
from skillkeeper.cases.writing import as_case
from skillkeeper.errors import SkillError
from skillkeeper.models.client import Models
from skillkeeper.models.structured import Phrase, Sentences
from skillkeeper.records import Record
from skillkeeper.rollouts.trajectory import Step
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.state.drafts import is_publishable
from skillkeeper.templates import prompt

PREFIX_STEPS, STEP_CHARACTERS, SAID_CHARACTERS = 3, 300, 1000


class Retelling(Record):
    reason: Sentences
    is_usable: bool
    basis: Sentences = ""
    wrong_step: int = 0
    was_put_right: bool = False
    plan_only: bool = False
    name: Phrase = ""
    cases: tuple[WrittenCase, ...] = ()


def retell_failure(models: Models, folder: SkillFolder, episode: Episode) -> tuple[list[ImportedCase], str]:
    """The case, if the failure deserves one, and the model's reason."""
    return _retold(models, "failure", folder, episode, 1, context=DraftingContext(folder.load()))


def retell_work(
    models: Models, folder: SkillFolder, episode: Episode, work: str, count: int
) -> tuple[list[ImportedCase], str]:
    return _retold(models, "work", folder, episode, count, work=work)


def _retold(
    models: Models, template: str, folder: SkillFolder, episode: Episode, count: int, **values: object
) -> tuple[list[ImportedCase], str]:
    def cases_of(told: Retelling) -> list[ImportedCase]:
        if not told.is_usable:
            return []
        if not told.cases:
            raise ValueError("it is usable, but `cases` is empty")
        return _loadable(folder, [_kept(written, told, episode) for written in told.cases[:count]])

    signs = [SIGNS[sign] for sign in episode.signs if sign != "corrected"]
    asked = prompt(f"cases/imported/prompts/{template}", episode=episode, signs=signs, count=count, **values)
    told = models.ask("writer", asked, Retelling, check=cases_of)
    return cases_of(told), told.reason


def _kept(written: WrittenCase, told: Retelling, episode: Episode) -> ImportedCase:
    drafted = written.kept_as(told.name, told.plan_only, basis=told.basis, origin=episode.case_origin)
    if not is_publishable(drafted):
        raise ValueError("a case holds a hidden character, or what looks like a secret")
    return ImportedCase(**drafted.model_dump(exclude={"split"}), correction=_correction(episode, told))


def _loadable(folder: SkillFolder, cases: list[ImportedCase]) -> list[ImportedCase]:
    try:
        for case in cases:
            as_case(folder, case)
    except SkillError as error:
        raise ValueError(error.cause) from error
    return cases


def _correction(episode: Episode, told: Retelling) -> dict[str, Any] | None:
    """The shape that the evolver reads. Steps that did not satisfy the user are no model to follow."""
    if not episode.correction or not told.wrong_step:
        return None
    if not 1 <= told.wrong_step <= len(episode.steps):
        raise ValueError(f"`wrong_step` must be from 1 to {len(episode.steps)}, or 0")
    return {
        "prefix": _short(episode.steps[: told.wrong_step - 1][-PREFIX_STEPS:]),
        "wrong": _short(thinned(episode.steps[told.wrong_step - 1 :], first=2, last=1)),
        "said": clipped(episode.correction, SAID_CHARACTERS),
        "after": _short(thinned(episode.after, first=3, last=2)) if told.was_put_right else [],
    }


def _short(steps: Sequence[Step]) -> list[dict[str, Any]]:
    short = (step_with_texts(step, lambda text: clipped(text, STEP_CHARACTERS)) for step in steps)
    return [step.model_dump(exclude_defaults=True) for step in short]
