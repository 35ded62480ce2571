"""How alike entries are: which say the same, and which have anything to do with a query."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from skillkeeper.config import ModelsConfig
from skillkeeper.models.embeddings import Embedder, Vectors
from skillkeeper.state.bank import Entry, Level

_ROWS_AT_ONCE, _FEWEST = 256, 10


@dataclass(frozen=True)
class Thresholds:
    """Cosine similarities."""

    chance: float
    """The scale of the likeness that a query has to entries that are nothing to do with it."""
    overlapping: float
    """Two such entries are not both worth a place in a shortlist."""
    same: float
    """Two such entries are merged."""

    def relevant(self, entries: int) -> float:
        """What an entry must reach. The best of n matches by chance grows as the root of log n."""
        return self.chance * math.sqrt(math.log(max(entries, _FEWEST)))


# `python benchmarks/bank.py thresholds` measures these.
_MEASURED = Thresholds(chance=0.145, overlapping=0.6, same=0.75)
# Each embedder has its own scale. With some, unrelated texts reach 0.8.
_CAUTIOUS = Thresholds(chance=0.0, overlapping=0.95, same=0.98)


def thresholds_of(embedder: Embedder) -> Thresholds:
    return _MEASURED if embedder.name == ModelsConfig().embedder else _CAUTIOUS


def texts_of(entries: Iterable[Entry]) -> list[str]:
    return [f"{entry.guidance} {entry.applies_when} {entry.symptom}".strip() for entry in entries]


def duplicate_groups(embedder: Embedder, entries: Iterable[Entry]) -> list[list[Entry]]:
    """Each entry is in one group, and says the same as its first, which is the most specific."""
    ordered = sorted(entries, key=_generality)
    if not ordered:
        return []
    vectors, same = embedder.embed(texts_of(ordered)), thresholds_of(embedder).same
    ungrouped, groups = Ungrouped(ordered), []
    for start in range(0, len(ordered), _ROWS_AT_ONCE):
        for index, row in enumerate(vectors[start : start + _ROWS_AT_ONCE] @ vectors.T, start):
            if ungrouped.has(index):
                groups.append(ungrouped.take(index, row, same))
    return groups


class Ungrouped:
    """Entries that leave in groups. A warning never joins advice: the same words may mean the opposite."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self._warns, self._left = np.array([each.warning for each in entries]), np.ones(len(entries), bool)

    def has(self, index: int) -> bool:
        return bool(self._left[index])

    def take(self, index: int, likeness: Vectors, least: float) -> list[Entry]:
        """The entry at `index`, and then those left whose `likeness` to it is at `least` that."""
        self._left[index] = False
        others = np.flatnonzero(self._left & (likeness >= least) & (self._warns == self._warns[index]))
        self._left[others] = False
        return [self._entries[each] for each in (index, *others)]


def joined(group: Sequence[Entry]) -> Entry:
    """The first entry's words, with the sources of all."""
    ids = {entry.id for entry in group}
    supports = (each for entry in group for each in entry.supports if each not in ids)
    origins = (each for entry in group for each in entry.origins)
    return group[0].model_copy(
        update={"supports": tuple(dict.fromkeys(supports)), "origins": tuple(dict.fromkeys(origins))}
    )


def _generality(entry: Entry) -> tuple[int, bool, int]:
    return get_args(Level).index(entry.level), not entry.look_for, -len(entry.origins)
