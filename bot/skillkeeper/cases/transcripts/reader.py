"""From a file in any of the formats to its episodes."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from skillkeeper.agent_logs import atif, chat, claude_code, codex
from skillkeeper.agent_logs.events import Context, ConversationEnded, LogEvent
from skillkeeper.cases.transcripts.episode import Episode
from skillkeeper.cases.transcripts.files import Closing, records_in
from skillkeeper.cases.transcripts.splitter import EpisodeSplitter

MAX_THREADS = 16
MAX_FOLDERS = 1000

_FORMATS = {"Claude Code": claude_code, "Codex": codex, "ATIF": atif, "chat messages": chat}


@dataclass
class Reader:
    """Each record is known by its own shape, so a torn first line or a mixed file does no harm."""

    formats: Counter[str] = field(default_factory=Counter)
    """How many files held each."""
    skipped: Counter[str] = field(default_factory=Counter)
    folders: set[str] = field(default_factory=set)
    """Where the agents worked, which gives away user names."""
    project: Path | None = None
    has_left_project: bool = False
    """Whether the file being read has so far named a working folder outside `project`."""

    def episodes(self, path: Path) -> Iterator[Episode]:
        threads, name = {"": EpisodeSplitter()}, ""
        self.has_left_project = False
        for event in self._events(path):
            if not isinstance(event, Context):
                yield from threads[name].take(event)
                continue
            if (name := event.thread) not in threads:
                if len(threads) == MAX_THREADS:
                    yield from threads.pop(list(threads)[1]).take(ConversationEnded())
                threads[name] = EpisodeSplitter()
            self._note(event, threads[name])
        for thread in threads.values():
            yield from thread.take(ConversationEnded())

    def _note(self, context: Context, thread: EpisodeSplitter) -> None:
        # The first names the transcript: a fork goes on under a new id, with the same history.
        thread.session = thread.session or context.session
        thread.unattended = thread.unattended if context.unattended is None else context.unattended
        if len(self.folders) < MAX_FOLDERS:
            self.folders.add(context.folder[:300])
        if self.project and context.folder and not _lies_in(context.folder, self.project):
            self.has_left_project = True

    def _events(self, path: Path) -> Iterator[LogEvent]:
        seen: set[str] = set()
        for record in records_in(path, self.skipped):
            if isinstance(record, Closing):
                yield ConversationEnded(_passed(record.fields))
                continue
            try:
                name = next(name for name, each in _FORMATS.items() if each.recognises(record))
                events = list(_FORMATS[name].events(record))
            except (StopIteration, LookupError, TypeError, AttributeError, ValueError):
                self.skipped["unknown"] += 1
                continue
            seen.add(name)
            yield from events
        self.formats.update(seen)


@lru_cache(maxsize=MAX_FOLDERS)
def _lies_in(folder: str, project: Path) -> bool:
    with suppress(OSError, RuntimeError, ValueError):
        return Path(folder).is_absolute() and Path(folder).resolve().is_relative_to(project.resolve())
    return False


def _passed(fields: dict[str, Any]) -> bool | None:
    scores = (fields.get(key) for key in ("reward", "success", "passed", "resolved"))
    return next((score >= 1 for score in scores if isinstance(score, int | float)), None)
