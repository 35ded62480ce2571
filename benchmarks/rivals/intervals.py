"""Paired differences, with bootstrap intervals."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

RESAMPLES = 4000

Scores = Sequence[Sequence[float]]
"""A row for each seed, and a column for each case."""


@dataclass(frozen=True)
class Difference:
    mean: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{100 * self.mean:+.1f} ({100 * self.low:+.1f} to {100 * self.high:+.1f})"


def paired(after: Scores, before: Scores) -> Difference:
    """95%. Cases are resampled together on both sides, and each side's seeds by themselves."""
    chance = np.random.default_rng(0)
    cases = _weights(chance, len(after[0]))

    def resampled(scores: Scores) -> np.ndarray:
        return ((_weights(chance, len(scores)) @ np.array(scores)) * cases).sum(axis=1)

    low, high = np.quantile(resampled(after) - resampled(before), [0.025, 0.975]).round(12) + 0.0
    return Difference(float(np.mean(after) - np.mean(before)), float(low), float(high))


def _weights(chance: np.random.Generator, count: int) -> np.ndarray:
    return chance.multinomial(count, [1 / count] * count, RESAMPLES) / count
