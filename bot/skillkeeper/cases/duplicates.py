"""Which new cases nearly copy another. A held-out copy of a training case would show a gain that is none."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import pairwise

import regex

from skillkeeper.cases.drafted import PLAN_ONLY
from skillkeeper.models.embeddings import Embedder
from skillkeeper.skills.cases import Case
from skillkeeper.words import wording

SAME_MEANING = 0.95
SAME_WORDS = 0.85
SHARED_PAIRS = 0.7
"""Of neighbouring letters, in scripts other than Latin."""


def near_copies(embedder: Embedder, new: Sequence[Case], present: Sequence[Case]) -> list[bool]:
    """For each new case, whether it copies one that is present, or an earlier new one."""
    if not new:
        return []
    cases = [*present, *new]
    asked = [case.prompt.removesuffix(PLAN_ONLY) for case in cases]
    given = [_starting_point(case) for case in cases]
    prompts, inputs = embedder.embed(asked), embedder.embed(given)

    def is_copy(a: int, b: int) -> bool:
        one, other, cosine = cases[a], cases[b], float(prompts[a] @ prompts[b])
        # Cases with one prompt must share a side, whatever their files.
        if cosine > 0.9999 and _foreign_pairs(asked[a]) == _foreign_pairs(asked[b]):
            return True
        if one.files and (one.files, one.assertions) == (other.files, other.assertions):
            return True
        return _alike(asked[a], asked[b], cosine) and _alike(given[a], given[b], float(inputs[a] @ inputs[b]))

    kept = list(range(len(present)))
    for number in range(len(present), len(cases)):
        if not any(is_copy(number, other) for other in kept):
            kept.append(number)
    return [number not in kept for number in range(len(present), len(cases))]


def _alike(one: str, other: str, cosine: float) -> bool:
    """In meaning, or in all but their numbers and a word or two."""
    if cosine > SAME_MEANING and _could_be_alike(one, other):
        return True
    words = SequenceMatcher(None, _without_numbers(one), _without_numbers(other), autojunk=False)
    return words.quick_ratio() >= SAME_WORDS and words.ratio() >= SAME_WORDS


@lru_cache(maxsize=512)
def _without_numbers(text: str) -> list[str]:
    return regex.sub(r"\d+(?: \d+)*", "0", wording(text)).split()[:400]


def _could_be_alike(one: str, other: str) -> bool:
    """The default embedder knows English alone, and to it most texts in another script are the same."""
    first, second = _foreign_pairs(one), _foreign_pairs(other)
    return len(first & second) >= SHARED_PAIRS * len(first | second)


@lru_cache(maxsize=512)
def _foreign_pairs(text: str) -> set[tuple[str, str]]:
    return set(pairwise(regex.findall(r"[^\p{Latin}\P{L}]", wording(text))))


def _starting_point(case: Case) -> str:
    return "\n".join((*(text[:1000].decode(errors="replace") for text in case.files.values()), *case.setup))
