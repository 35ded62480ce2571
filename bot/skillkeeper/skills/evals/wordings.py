"""Entries as the split sees them, and their sides in a first version."""

import json
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

from skillkeeper.skills.cases import Side, plain_prompt, side_of
from skillkeeper.skills.evals.documents import EvalFileError


@dataclass(frozen=True)
class Wording:
    """All of an entry that bears on its side."""

    prompt: str
    id: str = ""
    origin: str | None = None
    split: Any = None

    @classmethod
    def of(cls, prompt: str, case_id: str, origin: Any, split: Any) -> "Wording":
        return cls(plain_prompt(prompt), case_id, None if origin is None else str(origin), split)

    @cached_property
    def words(self) -> str:
        return " ".join(re.findall(r"\w+", unicodedata.normalize("NFKC", self.prompt))) or self.prompt

    @cached_property
    def numbers(self) -> list[str]:
        return re.findall(r"\d+", self.words)

    @cached_property
    def _trigrams(self) -> frozenset[str]:
        """Of characters, since not every language has spaces between its words."""
        return frozenset(f" {self.words} "[at : at + 3] for at in range(len(self.words)))

    def likeness(self, other: "Wording") -> float:
        return 2 * len(self._trigrams & other._trigrams) / (len(self._trigrams) + len(other._trigrams) or 1)


def require_agreement(wordings: Sequence[Wording], file: str) -> None:
    stated: dict[str, Side] = {}
    for number, (each, origin) in enumerate(zip(wordings, _origins(wordings), strict=True), start=1):
        if each.split not in (None, *get_args(Side)):
            raise EvalFileError(
                file, f'entry {number}\'s `split` is {json.dumps(each.split)}, not "train" or "held-out"'
            )
        if each.split and stated.setdefault(origin, each.split) != each.split:
            raise EvalFileError(
                file, f"entry {number} shares its origin or prompt with one on the other side"
            )


def first_sides(wordings: Sequence[Wording]) -> list[Side]:
    """With no earlier version to go by. Entries with one origin, or one prompt, are on one side."""
    origins = _origins(wordings)
    stated = {origin: each.split for each, origin in zip(wordings, origins, strict=True) if each.split}
    return [stated.get(origin) or side_of(origin) for origin in origins]


def _origins(wordings: Sequence[Wording]) -> list[str]:
    """An entry with no origin has its prompt for one. Origins that share a prompt become one."""
    origins = [each.prompt if each.origin is None else each.origin for each in wordings]
    merged: dict[str, str] = {}

    def root(origin: str) -> str:
        while origin in merged:
            origin = merged[origin]
        return origin

    first_with: dict[str, str] = {}
    for origin, each in zip(origins, wordings, strict=True):
        kept, dropped = sorted((root(first_with.setdefault(each.prompt, origin)), root(origin)))
        if kept != dropped:
            merged[dropped] = kept
    return [root(origin) for origin in origins]
