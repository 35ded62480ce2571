"""Redacted episodes, kept in the user's cache folder: outside git, and outside a run's results."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from skillkeeper.cache import cache_folder, write_atomically
from skillkeeper.cases.transcripts.episode import Episode
from skillkeeper.git.repository import Repository
from skillkeeper.records import digest

NO_SKILL = ""
MAX_FAILURES, MAX_WITHOUT_SKILL = 50, 500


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
