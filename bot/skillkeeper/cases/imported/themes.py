"""Work that recurs over several transcripts, and whether a skill already covers it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from skillkeeper.cases.transcripts.episode import Episode
from skillkeeper.models.client import Models
from skillkeeper.models.embeddings import Embedder
from skillkeeper.models.structured import Sentences
from skillkeeper.records import Record
from skillkeeper.templates import prompt

MIN_TRANSCRIPTS, MAX_TRANSCRIPTS = 3, 12
ALIKE, COVERED = 0.55, 0.7
"""Cosines: of a task to the one at its theme's centre, and of a theme to a description."""
NEIGHBOURS_SHOWN = 8
_TASK_CHARACTERS = 400


@dataclass(frozen=True)
class Theme:
    episodes: Sequence[Episode]
    neighbours: Mapping[str, str]
    """The nearest skills' descriptions, the nearest first."""
    is_covered: bool

    @property
    def examples(self) -> list[Episode]:
        """One from each transcript. A corrected one shows best what the user wants."""
        ranked = sorted(self.episodes, key=lambda episode: not episode.correction)
        first = {episode.origin: episode for episode in reversed(ranked)}
        return [episode for episode in ranked if first[episode.origin] is episode][:MAX_TRANSCRIPTS]


class Naming(Record):
    reason: Sentences
    deserves_a_skill: bool
    name: str = ""
    work: Sentences = ""


def themes_in(
    embedder: Embedder, episodes: Sequence[Episode], described: Mapping[str, str]
) -> Iterator[Theme]:
    """The most widespread first."""
    if len({episode.origin for episode in episodes}) < MIN_TRANSCRIPTS:
        return
    vectors = embedder.embed([episode.task[:_TASK_CHARACTERS] for episode in episodes])
    groups = [set(row.nonzero()[0].tolist()) for row in vectors @ vectors.T >= ALIKE]

    def spread(group: set[int]) -> int:
        return len({episodes[index].origin for index in group})

    while groups and spread(members := max(groups, key=spread)) >= MIN_TRANSCRIPTS:
        groups = [group - members for group in groups]
        centre = vectors[sorted(members)].mean(axis=0)
        cosines = (
            embedder.embed(list(described.values())) @ centre / (centre @ centre) ** 0.5 if described else []
        )
        nearest = sorted(zip(cosines, described, strict=True), reverse=True)[:NEIGHBOURS_SHOWN]
        yield Theme(
            [episodes[index] for index in sorted(members)],
            {name: described[name] for _, name in nearest},
            is_covered=any(cosine >= COVERED for cosine, _ in nearest),
        )


def name_theme(models: Models, theme: Theme, taken: Sequence[str]) -> Naming:
    def is_free(naming: Naming) -> None:
        is_valid = re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", naming.name) and len(naming.name) <= 48
        if naming.deserves_a_skill and not is_valid:
            raise ValueError("`name` must be a few lower-case words joined by hyphens")
        if naming.deserves_a_skill and naming.name in taken:
            raise ValueError(f"there is a skill `{naming.name}` already")

    return models.ask("writer", prompt("cases/imported/prompts/theme", theme=theme), Naming, check=is_free)
