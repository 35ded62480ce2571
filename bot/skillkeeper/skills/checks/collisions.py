"""Descriptions so alike that an agent cannot choose between their skills."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import ceil

from skillkeeper.skills.checks.problems import Problem
from skillkeeper.skills.checks.spec import MAX_DESCRIPTION
from skillkeeper.skills.discovery import SkillFolder

LEAST_OVERLAP = 0.6
_MOST_RIVALS = 50

# Chinese and Japanese have no spaces, so each pair of characters stands for a word.
_WORD = re.compile(r"(?=([\u3040-\u30ff\u3400-\u9fff]{2}))|([^\W\u3040-\u30ff\u3400-\u9fff]+[#+]*)")
_PROPER_NOUN = re.compile(r"(?<=[\w,)] )[.(]?[A-Z]\w+[#+]*")


def collisions(folders: Sequence[SkillFolder]) -> Iterator[tuple[SkillFolder, Problem]]:
    """Each skill is told of one rival. Skills of one name are copies, and never installed together."""
    words = {at: words_of(each.document.description) for at, each in enumerate(folders)}
    rivals: dict[int, int] = {}
    for one, other in _candidates(words):
        if folders[one].name == folders[other].name or overlap(words[one], words[other]) < LEAST_OVERLAP:
            continue
        if not _are_told_apart(folders[one], folders[other]):
            rivals.setdefault(one, other)
            rivals.setdefault(other, one)
    for at, rival in rivals.items():
        message = (
            f"The description shares {overlap(words[at], words[rival]):.0%} of its words with that of "
            f"`{folders[rival].name}` ({folders[rival].path}). Say when to use which."
        )
        yield (
            folders[at],
            Problem("description-collision", "warning", message, folders[at].document.line_of("description")),
        )


def words_of(description: str) -> frozenset[str]:
    return frozenset(
        pair or word for pair, word in _WORD.findall(description[: 2 * MAX_DESCRIPTION].casefold())
    )


def _are_told_apart(one: SkillFolder, other: SkillFolder) -> bool:
    """The first sentences count on their own too, since a later one often sends the agent to the sibling."""
    whole = one.document.description, other.document.description
    first = whole[0].partition(". ")[0], whole[1].partition(". ")[0]
    subjects = _subjects(one) | _subjects(other)
    if subjects & (words_of(whole[0]) ^ words_of(whole[1])):
        return True
    openings = words_of(first[0]), words_of(first[1])
    return bool(subjects & (openings[0] - openings[1]) and subjects & (openings[1] - openings[0]))


def _subjects(folder: SkillFolder) -> frozenset[str]:
    """Words that tell siblings apart, however alike the rest is: `PDF` and `Word`, `pack` and `unpack`."""
    proper_nouns = _PROPER_NOUN.findall(folder.document.description[:MAX_DESCRIPTION])
    return words_of(" ".join([folder.name, *proper_nouns]))


def overlap(one: frozenset[str], other: frozenset[str]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared or 1)


def _candidates(words: Mapping[int, frozenset[str]]) -> Iterator[tuple[int, int]]:
    """Two sets that overlap enough share one of the rarest words of each, so most pairs are never seen."""
    counts = Counter(word for each in words.values() for word in each)
    holders: dict[str, list[int]] = defaultdict(list)
    for at, own in words.items():
        rarest = sorted(own, key=lambda word: (counts[word], word))[
            : len(own) - ceil(LEAST_OVERLAP * len(own) - 1e-9) + 1
        ]
        for other in sorted({other for word in rarest for other in holders[word][-_MOST_RIVALS:]}):
            yield at, other
        for word in rarest:
            holders[word].append(at)
