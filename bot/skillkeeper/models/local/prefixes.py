"""The keys and values of recent calls, so that a prompt's known beginning is not computed again."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from transformers import DynamicCache


class RecentPrefixes:
    def __init__(self, capacity: int) -> None:
        """`capacity` is in tokens. Beyond it, the calls that were used longest ago are forgotten."""
        self._capacity = capacity
        self._caches: dict[tuple[int, ...], Any] = {}

    def cache_for(self, prompt: list[int]) -> Any:
        """A cache of as much of the prompt as is known. The last token is left, to give the first logits."""
        shared = {tokens: shared_length(tokens, prompt[:-1]) for tokens in self._caches}
        if not any(shared.values()):
            return DynamicCache()
        best = max(shared, key=shared.__getitem__)
        self._caches[best] = self._caches.pop(best)
        cache = deepcopy(self._caches[best])
        cache.crop(shared[best] - len(best))
        return cache

    def keep(self, tokens: list[int], cache: Any) -> None:
        """The cache holds the first of these tokens."""
        self._caches[tuple(tokens[: cache.get_seq_length()])] = cache
        while sum(map(len, self._caches)) > self._capacity:
            del self._caches[next(iter(self._caches))]


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    differing = (at for at, (one, other) in enumerate(zip(first, second, strict=False)) if one != other)
    return next(differing, min(len(first), len(second)))
