"""The few entries that are nearest to some queries: relevant, and no two alike."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from skillkeeper.experience.likeness import Ungrouped, joined, texts_of, thresholds_of
from skillkeeper.models.embeddings import Embedder
from skillkeeper.state.bank import Entry


def nearest(embedder: Embedder, entries: Sequence[Entry], queries: Sequence[str], count: int) -> list[Entry]:
    """Queries take turns, so that one cannot fill the list. An entry carries its duplicates' sources."""
    queries = [query for query in dict.fromkeys(queries) if query.strip()]
    if not entries or not queries:
        return []
    limits, vectors = thresholds_of(embedder), embedder.embed(texts_of(entries))
    closeness, floor = embedder.embed(queries) @ vectors.T, limits.relevant(len(entries))
    rankings = [
        [(row[index], index) for index in np.argsort(-row, kind="stable")[: (row >= floor).sum()]]
        for row in closeness
    ]
    ungrouped = Ungrouped(entries)
    found: list[Entry] = []
    for turn in zip_longest(*rankings):
        for _, index in sorted(filter(None, turn), reverse=True):
            if len(found) == count:
                return found
            if ungrouped.has(index):
                likeness = vectors @ vectors[index]
                found.append(joined(ungrouped.take(index, likeness, limits.same)))
                ungrouped.take(index, likeness, limits.overlapping)  # not worth a place of their own
    return found
