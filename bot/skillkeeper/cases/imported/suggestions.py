"""Cases that wait for the user's word, and the record of which episodes have been looked at."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Literal

from pydantic import ValidationError

from skillkeeper.cache import write_atomically
from skillkeeper.cases.evidence import private_folder
from skillkeeper.cases.transcripts.episode import Episode
from skillkeeper.errors import UsageError
from skillkeeper.git.repository import Repository
from skillkeeper.records import Record, digest
from skillkeeper.skills.cases import Side
from skillkeeper.state.drafts import DraftedCase

Status = Literal["waiting", "approved", "declined"]


class ImportedCase(DraftedCase):
    split: Side | None = None  # type: ignore[assignment]
    """Unset, it follows the other cases of its origin."""
    correction: dict[str, Any] | None = None


class Suggestion(Record):
    skill: str
    is_new_skill: bool
    case: ImportedCase
    status: Status = "waiting"

    @property
    def shown(self) -> dict[str, Any]:
        """All of it that can reach the repository."""
        return {key: value for key, value in self.case.model_dump(mode="json").items() if value}

    @property
    def id(self) -> str:
        """Names what was shown, so that approving an id can accept nothing else."""
        return digest(self.skill, self.is_new_skill, self.shown)[:12]


class Inbox:
    def __init__(self, repository: Repository) -> None:
        self._folder = private_folder(repository)

    def having(self, *statuses: Status) -> list[Suggestion]:
        found = []
        for file in self._folder.glob("suggestions/*.json"):
            with suppress(ValidationError):
                found.append(Suggestion.model_validate_json(file.read_bytes()))
        wanted = (each for each in found if each.status in statuses)
        return sorted(wanted, key=lambda each: (each.is_new_skill, each.skill, each.case.id))

    def named(self, ids: Sequence[str]) -> list[Suggestion]:
        known = {each.id: each for each in self.having("waiting", "approved", "declined")}
        if unknown := [each for each in ids if each not in known]:
            raise UsageError(
                f"No case has the id {unknown[0]}, so nothing was changed.",
                f"These wait: {', '.join(each.id for each in self.having('waiting')) or 'none'}.",
            )
        return [known[each] for each in dict.fromkeys(ids)]

    def put(self, suggestion: Suggestion, status: Status) -> None:
        """What the user has ruled on never waits again."""
        file = self._folder / "suggestions" / f"{suggestion.id}.json"
        if status != "waiting" or not file.exists():
            write_atomically(
                file, suggestion.model_copy(update={"status": status}).model_dump_json().encode()
            )

    def has_considered(self, episode: Episode) -> bool:
        return self.recall(episode.id, episode.skills, episode.correction) is not None

    def note_considered(self, episode: Episode, verdict: str) -> None:
        self.remember(verdict, episode.id, episode.skills, episode.correction)

    def recall(self, *key: object) -> str | None:
        with suppress(FileNotFoundError):
            return (self._folder / "verdicts" / digest(*key)).read_text(encoding="utf-8")
        return None

    def remember(self, verdict: str, *key: object) -> None:
        write_atomically(self._folder / "verdicts" / digest(*key), verdict.encode())
