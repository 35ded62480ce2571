"""Descriptions so alike that an agent cannot choose between their skills."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from math import ceil

from skillkeeper.skills.checks.problems import Problem
from skillkeeper.skills.checks.spec import MAX_DESCRIPTION
from skillkeeper.skills.discovery import SkillFolder

LEAST_OVERLAP = 0.6
_MOST_RIVALS = 50

# Chinese and Japanese have no spaces, so each pair of characters stands for a word.
_WORD = re.compile(r"(?=([\u3040-\u30ff\u3400-\u9fff]{2}))|([^\W\u3040-\u30ff\u3400-\u9fff]+[#+]*)")
_PROPER_NOUN = re.compile(r"(?<=[\w,)] )[.(]?[A-Z]\w+[#+]*")


@dataclass(frozen=True)
class _Described:
    name: str
    description: str

    @cached_property
    def words(self) -> frozenset[str]:
        return _words_of(self.description)

    @cached_property
    def opening(self) -> frozenset[str]:
        return _words_of(self.description.partition(". ")[0])

    @cached_property
    def subjects(self) -> frozenset[str]:
        """What tells siblings apart, however alike the rest is: `PDF` and `Word`, `pack` and `unpack`."""
        return _words_of(" ".join([self.name, *_PROPER_NOUN.findall(self.description)]))

    def collides_with(self, other: "_Described") -> bool:
        """Skills of one name are copies, and never installed together."""
        if self.name == other.name or overlap(self.words, other.words) < LEAST_OVERLAP:
            return False
        subjects = self.subjects | other.subjects
        if subjects & (self.words ^ other.words):
            return False
        # The first sentences count on their own, since a later one often sends the agent to the sibling.
        return not (subjects & (self.opening - other.opening) and subjects & (other.opening - self.opening))


def collisions(folders: Sequence[SkillFolder]) -> Iterator[tuple[SkillFolder, Problem]]:
    """Each skill is told of one rival."""
    skills = [_Described(each.name, each.document.description[:MAX_DESCRIPTION]) for each in folders]
    rivals: dict[int, int] = {}
    for one, other in candidate_pairs([each.words for each in skills]):
        if (one not in rivals or other not in rivals) and skills[one].collides_with(skills[other]):
            rivals.setdefault(one, other)
            rivals.setdefault(other, one)
    for at, rival in rivals.items():
        message = (
            f"The description shares {overlap(skills[at].words, skills[rival].words):.0%} of its words with "
            f"that of `{folders[rival].name}` ({folders[rival].path}). Say when to use which."
        )
        line = folders[at].document.line_of("description")
        pair = " ".join(sorted((folders[at].name, folders[rival].name)))
        yield folders[at], Problem("description-collision", "warning", message, line, subject=pair)


def overlap(one: frozenset[str], other: frozenset[str]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared or 1)


def candidate_pairs(words: Sequence[frozenset[str]]) -> Iterator[tuple[int, int]]:
    """Two sets that overlap enough share one of the rarest words of each, so most pairs are never seen."""
    counts = Counter(word for each in words for word in each)
    holders: dict[str, list[int]] = defaultdict(list)
    for at, own in enumerate(words):
        may_differ = len(own) - ceil(LEAST_OVERLAP * len(own) - 1e-9)
        rarest = sorted(own, key=lambda word: (counts[word], word))[: may_differ + 1]
        sharers = dict.fromkeys(other for word in rarest for other in holders[word][-_MOST_RIVALS:])
        yield from ((at, other) for other in islice(sharers, _MOST_RIVALS))
        for word in rarest:
            holders[word].append(at)


def _words_of(text: str) -> frozenset[str]:
    return frozenset(pair or word for pair, word in _WORD.findall(text.casefold()))
