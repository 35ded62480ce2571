"""Seeded splits that each hold a fair share of every kind of question."""

import random
from collections.abc import Mapping, Sequence

from .source import Question

SEED = 7


def split_ids(questions: Sequence[Question], sizes: Mapping[str, int], seed: int) -> dict[str, list[str]]:
    if len(questions) < sum(sizes.values()):
        raise ValueError(f"{len(questions)} questions are too few for {sum(sizes.values())} places")
    ids = iter(_evenly_mixed(sorted(questions, key=lambda question: question.id), random.Random(seed)))
    return {name: sorted(next(ids) for _ in range(size)) for name, size in sizes.items()}


def _evenly_mixed(questions: Sequence[Question], chance: random.Random) -> list[str]:
    """Each kind is shuffled and spread at even steps along the order, so that any stretch is typical."""
    placed = []
    for kind in sorted({question.kind for question in questions}):
        ids = [question.id for question in questions if question.kind == kind]
        chance.shuffle(ids)
        offset = chance.random()
        placed += [((number + offset) / len(ids), each) for number, each in enumerate(ids)]
    return [each for _, each in sorted(placed)]
