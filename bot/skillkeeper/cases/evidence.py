"""Redacted episodes, kept in the user's cache folder: outside git, and outside a run's results."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from skillkeeper.cache import cache_folder, write_atomically
from skillkeeper.cases.transcripts.episode import SIGNS, Episode
from skillkeeper.git.repository import Repository
from skillkeeper.records import digest

NO_SKILL = ""
MAX_FAILURES, MAX_WITHOUT_SKILL = 50, 500
_STEPS_TOLD = 3


@dataclass(frozen=True)
class Failure:
    """Redacted, but not yet seen by the user."""

    task: str
    went_wrong: str
    correction: str
    """Empty if the user made none."""
    origin: str
    """Cases drawn from one transcript share it."""


def failures_for(repository: Repository, skill_name: str) -> list[Failure]:
    """Corrected ones first, then the newest."""
    return [
        Failure(episode.task, _went_wrong(episode), episode.correction, episode.case_origin)
        for episode in Shelf(repository, skill_name).episodes()
    ]


def _went_wrong(episode: Episode) -> str:
    steps = [
        step.action + (f"\n-> {step.observation}" if step.observation else "")
        for step in episode.steps[-_STEPS_TOLD:]
    ]
    return "\n".join([" ".join(SIGNS[sign] for sign in episode.signs) + " Its last steps:", *steps])


def private_folder(repository: Repository) -> Path:
    return cache_folder() / "imported" / digest(bytes(repository.root.resolve()))


def room_for(skill: str) -> int:
    return MAX_FAILURES if skill != NO_SKILL else MAX_WITHOUT_SKILL


def rank_of(episode: Episode) -> tuple[bool, str, str]:
    """The highest are kept: a skill's corrected failures, then the newest."""
    return bool(episode.skills and episode.correction), episode.at, episode.id


class Shelf:
    """One skill's failures or, for NO_SKILL, the work that was done without any."""

    def __init__(self, repository: Repository, skill: str) -> None:
        self._skill = skill
        self._file = private_folder(repository) / "episodes" / f"{digest(skill)}.jsonl"

    def episodes(self) -> list[Episode]:
        with suppress(FileNotFoundError, ValidationError):
            return [Episode.model_validate_json(line) for line in self._file.read_bytes().splitlines()]
        return []

    def add(self, redacted: Iterable[Episode]) -> int:
        """Returns how many were new."""
        before = {episode.id: episode for episode in self.episodes()}
        merged = before | {episode.id: episode for episode in redacted}
        kept = sorted(merged.values(), key=rank_of, reverse=True)[: room_for(self._skill)]
        if kept != list(before.values()):
            write_atomically(self._file, "".join(f"{each.model_dump_json()}\n" for each in kept).encode())
        return sum(episode.id not in before for episode in kept)
