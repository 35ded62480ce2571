"""Reading transcripts with no model: counts for each skill, and the evidence that is worth keeping."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from skillkeeper.cases.evidence import NO_SKILL, Shelf, most_telling
from skillkeeper.cases.transcripts.episode import Episode, input_of
from skillkeeper.cases.transcripts.privacy import Redactor
from skillkeeper.cases.transcripts.reader import Reader
from skillkeeper.git.repository import Repository

MIN_CALLS = 1
"""Below this, work with no skill was only talk."""
_BATCH = 50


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
    total: Tally = field(default_factory=Tally)
    by_skill: dict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))


def gather(
    repository: Repository, files: Sequence[Path], names: Mapping[str, str], with_unattended: bool
) -> Gathered:
    """`names` gives the repository's skill for each name that a transcript may call it by."""
    reader, kept = Reader(), defaultdict[str, list[Episode]](list)
    found = Gathered(len(files), reader.formats, reader.skipped)
    for episode in _once_each(reader, files):
        if episode.unattended and not with_unattended:
            found.unattended += 1
            continue
        found.total.count(episode)
        for skill in {names.get(name, name) for name in episode.skills} or {NO_SKILL}:
            found.by_skill[skill].count(episode)
            if episode.task and (skill in names and episode.signs if skill else episode.calls >= MIN_CALLS):
                kept[skill].append(episode.model_copy(update={"skills": (skill,) if skill else ()}))
                if len(kept[skill]) % _BATCH == 0:
                    kept[skill] = most_telling(kept[skill], skill)
    _shelve(repository, kept, reader.folders, found)
    return found


def _once_each(reader: Reader, files: Sequence[Path]) -> Iterator[Episode]:
    seen: set[str] = set()
    for path in files:
        try:
            for episode in reader.episodes(path):
                if episode.id not in seen:
                    seen.add(episode.id)
                    yield episode
        except OSError:
            reader.skipped["unreadable"] += 1


def _shelve(
    repository: Repository, kept: Mapping[str, list[Episode]], folders: set[str], found: Gathered
) -> None:
    """Redaction is the slow part, so it waits until what is kept is known."""
    author = repository.git("config", "--default", "", "user.name").decode(errors="replace").strip()
    texts = (text for episodes in kept.values() for episode in episodes for text in _texts(episode))
    redact = Redactor((*folders, *texts), [author])
    for skill, episodes in kept.items():
        new = Shelf(repository, skill).add(each.with_texts(redact) for each in most_telling(episodes, skill))
        found.by_skill[skill].new = new
        found.total.new += new


def _texts(episode: Episode) -> list[str]:
    steps = (*episode.steps, *episode.after)
    return [episode.task, episode.correction, *map(input_of, steps), *(step.observation for step in steps)]
