"""The maintainers' fixes, and their two halves."""

import json
import posixpath
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Any

from pydantic import Field

from skillkeeper.errors import UsageError
from skillkeeper.records import Record
from skillkeeper.state.store import Hex

KINDS = ("a", "b", "c", "d")
MODEL_KINDS = ("b", "c", "d")
HALVES = ("tune", "test")
SEED, DRAWS = 0, 2000


class Line(Record):
    number: int
    """In the file, from 1."""
    repo: str
    parent: Hex
    fix_commit: Hex
    skill_path: str
    files: tuple[str, ...]
    kind: str = Field(validation_alias="oracle")
    fault: str = Field(repr=False)
    locator: dict[str, Any] | None = Field(default=None, repr=False)
    half: str = ""

    @property
    def skill(self) -> str:
        """Namesakes count as one skill, since they are often copies."""
        return posixpath.basename(self.repo if self.skill_path == "." else self.skill_path)

    @property
    def label(self) -> str:
        return f"line {self.number} ({self.kind}, {self.skill})"


def read_lines(file: Path) -> list[Line]:
    lines = []
    for number, text in enumerate(file.read_bytes().splitlines(), 1):
        try:
            if text.strip() and (given := json.loads(text))["oracle"] in KINDS:
                lines.append(Line.model_validate(given | {"number": number}))
        except (ValueError, KeyError, TypeError):  # the cause would quote the fault
            raise UsageError(f"Line {number} of {file} is not a fix.", "Correct it.") from None
    tuned = _skills_to_tune_on(lines)
    return [line.model_copy(update={"half": HALVES[line.skill not in tuned]}) for line in lines]


def repositories_in(file: Path) -> set[str]:
    """Of every line, whatever its kind."""
    return {json.loads(text)["repo"] for text in file.read_bytes().splitlines() if text.strip()}


def _skills_to_tune_on(lines: Sequence[Line]) -> set[str]:
    """Of many seeded draws of whole skills, the first that halves each kind, and b to d, most evenly."""
    chance, skills = Random(SEED), sorted({line.skill for line in lines})

    def unevenness(tuned: set[str]) -> int:
        lead = Counter[str]()
        for line in lines:
            lead[line.kind] += 1 if line.skill in tuned else -1
        return sum(each**2 for each in (*lead.values(), sum(lead[kind] for kind in MODEL_KINDS)))

    return min(({skill for skill in skills if chance.random() < 0.5} for _ in range(DRAWS)), key=unevenness)


def choose(lines: Sequence[Line], kinds: Sequence[str], half: str, numbers: Sequence[int] = ()) -> list[Line]:
    allowed = [line for line in lines if line.kind in kinds and half in (line.half, "both")]
    if strangers := set(numbers) - {line.number for line in allowed}:
        raise UsageError(
            f"Line {min(strangers)} is not of kinds {kinds[0]} to {kinds[-1]}, or not in that half.",
            "`split` lists the lines.",
        )
    return [line for line in allowed if line.number in numbers or not numbers]
