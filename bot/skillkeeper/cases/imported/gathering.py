"""Reading transcripts with no model: counts for each skill, and the evidence that is worth keeping."""

import heapq
import pickle
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from skillkeeper.cases.evidence import NO_SKILL, Shelf, rank_of, room_for
from skillkeeper.cases.transcripts.episode import Episode, input_of
from skillkeeper.cases.transcripts.privacy import Redactor
from skillkeeper.cases.transcripts.reader import Reader
from skillkeeper.git.repository import Repository
from skillkeeper.progress import in_turn


@dataclass
class Tally:
    episodes: int = 0
    calls: int = 0
    errors: int = 0
    failures: int = 0
    corrections: int = 0
    new: int = 0
    """Episodes that this import added to the evidence."""

    def count(self, episode: Episode) -> None:
        self.episodes += 1
        self.calls += episode.calls
        self.errors += episode.errors
        self.failures += bool(episode.signs)
        self.corrections += "corrected" in episode.signs


@dataclass
class Gathered:
    files: int = 0
    formats: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    unattended: int = 0
    """Episodes of headless and sub-agent runs that were left out."""
    elsewhere: int = 0
    """Episodes of other projects that would have been kept, had the user named their files."""
    total: Tally = field(default_factory=Tally)
    by_skill: dict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))


def gather(
    repository: Repository,
    files: Sequence[Path],
    names: Mapping[str, str],
    with_unattended: bool,
    only_here: bool = False,
) -> Gathered:
    """`names` gives the repository's skill for each name that a transcript may call it by."""
    reader, piles = Reader(project=repository.root if only_here else None), defaultdict[str, _Pile](_Pile)
    found = Gathered(len(files), reader.formats, reader.skipped)
    for episode in _once_each(reader, files):
        if episode.unattended and not with_unattended:
            found.unattended += 1
            continue
        found.total.count(episode)
        for skill in {names.get(name, name) for name in episode.skills} or {NO_SKILL}:
            found.by_skill[skill].count(episode)
            is_evidence = (skill in names and episode.signs) if skill else episode.calls
            if is_evidence and episode.task and reader.has_left_project:
                found.elsewhere += 1
            elif is_evidence and episode.task:
                piles[skill].offer(episode, skill)
    _shelve(repository, piles, reader.folders, found)
    return found


def _once_each(reader: Reader, files: Sequence[Path]) -> Iterator[Episode]:
    seen: set[str] = set()
    for path in in_turn("reading transcripts", files, "file"):
        try:
            for episode in reader.episodes(path):
                if episode.id not in seen:
                    seen.add(episode.id)
                    yield episode
        except OSError:
            reader.skipped["unreadable"] += 1


class _Pile:
    """The episodes worth keeping so far. Redaction is slow, so it waits until the pile is final; until
    then they may not touch the disk, and are compressed so that many skills' piles fit in memory."""

    def __init__(self) -> None:
        self._heap: list[tuple[object, bytes]] = []

    def offer(self, episode: Episode, skill: str) -> None:
        episode = episode.model_copy(update={"skills": (skill,) if skill else ()})
        heapq.heappush(self._heap, (rank_of(episode), zlib.compress(pickle.dumps(episode), 1)))
        if len(self._heap) > room_for(skill):
            heapq.heappop(self._heap)

    def __iter__(self) -> Iterator[Episode]:
        return (pickle.loads(zlib.decompress(packed)) for _, packed in self._heap)


def _shelve(repository: Repository, piles: Mapping[str, _Pile], folders: set[str], found: Gathered) -> None:
    author = repository.git("config", "--default", "", "user.name").decode(errors="replace").strip()
    texts = (text for pile in piles.values() for episode in pile for text in _texts(episode))
    redact = Redactor(chain(folders, texts), [author])
    for skill, pile in piles.items():
        found.by_skill[skill].new = Shelf(repository, skill).add(each.with_texts(redact) for each in pile)
        found.total.new += found.by_skill[skill].new


def _texts(episode: Episode) -> list[str]:
    steps = (*episode.steps, *episode.after)
    return [episode.task, episode.correction, *map(input_of, steps), *(step.observation for step in steps)]
