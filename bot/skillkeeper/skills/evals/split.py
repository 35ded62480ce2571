"""Which side each entry is on."""

import json
from collections.abc import Sequence
from typing import get_args

from skillkeeper.skills.cases import Side, side_of
from skillkeeper.skills.evals.documents import EvalFileError
from skillkeeper.skills.evals.fields import Fields, first


def sides_of(entries: Sequence[Fields], file: str) -> list[Side]:
    """Entries with one origin, or one prompt, are on one side."""
    prompts = [" ".join(str(first(entry, "prompt", "query")).lower().split()) for entry in entries]
    named = [
        str(first(entry, "origin", default=prompt)) for entry, prompt in zip(entries, prompts, strict=True)
    ]
    origins = _linked(named, prompts)
    stated: dict[str, Side] = {}
    for number, (entry, origin) in enumerate(zip(entries, origins, strict=True), start=1):
        if (side := entry.get("split")) not in (None, *get_args(Side)):
            raise EvalFileError(
                file, f'entry {number}\'s `split` is {json.dumps(side)}, not "train" or "held-out"'
            )
        if side and stated.setdefault(origin, side) != side:
            raise EvalFileError(
                file, f"entry {number} shares its origin or prompt with one on the other side"
            )
    return [stated.get(origin) or side_of(origin) for origin in origins]


def _linked(origins: list[str], prompts: list[str]) -> list[str]:
    """Origins that share a prompt become one."""
    merged: dict[str, str] = {}

    def root(origin: str) -> str:
        while origin in merged:
            origin = merged[origin]
        return origin

    first_with: dict[str, str] = {}
    for origin, prompt in zip(origins, prompts, strict=True):
        kept, dropped = sorted((root(first_with.setdefault(prompt, origin)), root(origin)))
        if kept != dropped:
            merged[dropped] = kept
    return [root(origin) for origin in origins]
