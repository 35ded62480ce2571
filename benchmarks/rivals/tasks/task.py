"""A public task, as a suite for the tools or for scoring."""

import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from skillkeeper.skills.layout import SKILL_FILE

from ..loopback import Json
from ..suite import Suite, eval_file
from .graders import assertion_for
from .questions import Question, coffee, data_file, logic

READERS = {"coffee": coffee, "logic": logic}
FOR_THE_TOOLS = {"train": "train", "validation": "held-out"}

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Task:
    name: str
    data: Path

    @property
    def split_file(self) -> Path:
        return _HERE / self.name / "split.json"

    @property
    def budget(self) -> int:
        return int(tomllib.loads((_HERE / "budgets.toml").read_text())[self.name])

    @cached_property
    def pool(self) -> dict[str, Question]:
        return {question.id: question for question in READERS[self.name](self.data)}

    def questions(self, split: str) -> list[Question]:
        return [self.pool[each] for each in json.loads(self.split_file.read_text())[split]]

    def suite(self, sides: Mapping[str, str] = FOR_THE_TOOLS, step: int = 1) -> Suite:
        """It holds every `step`th case of the named splits, and nothing of the others."""
        folder = _HERE / self.name
        entries = [
            _entry(each, side) for split, side in sides.items() for each in self.questions(split)[::step]
        ]
        files = {SKILL_FILE: (folder / SKILL_FILE).read_bytes(), **eval_file(self.name, entries)}
        if self.name == "coffee":
            files["scripts/prices.pyz"] = _price_tool(self.data)
        return Suite(self.name, files, {file.name: file.read_text() for file in folder.glob("reference.md")})


def _price_tool(data: Path) -> bytes:
    """An archive, which Skillkeeper neither reads nor edits, since the rivals could not."""
    packed = BytesIO()
    with ZipFile(packed, "w") as archive:
        archive.writestr(ZipInfo("__main__.py"), (_HERE / "coffee" / "prices.py").read_bytes())
        archive.writestr(ZipInfo("coffee.csv"), data_file(data, "coffee.csv"))
    return packed.getvalue()


def _entry(question: Question, side: str) -> Json:
    return {
        "id": question.id,
        "prompt": question.text,
        "split": side,
        "expected_output": question.answer,
        "assertions": [assertion_for(question.answer)],
    }
