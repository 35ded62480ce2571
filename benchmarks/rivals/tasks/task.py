"""A public task, as a suite for the tools or for scoring."""

import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from skillkeeper.skills.layout import SKILL_FILE

from ..loopback import Json
from ..suite import Suite, eval_file
from .graders import assertion_for
from .questions import Question, coffee, data_file, logic

READERS = {"coffee": coffee, "logic": logic}
FOR_THE_TOOLS = {"train": "train", "validation": "held-out"}

_HERE = Path(__file__).parent
_TOOLS = "evals/files/tools"


@dataclass(frozen=True)
class Task:
    name: str
    data: Path

    @property
    def split_file(self) -> Path:
        return _HERE / self.name / "split.json"

    @property
    def allowance(self) -> Json:
        """An arm's `budget` and `rounds`."""
        return dict(tomllib.loads((_HERE / "budgets.toml").read_text())[self.name])

    @cached_property
    def pool(self) -> dict[str, Question]:
        return {question.id: question for question in READERS[self.name](self.data)}

    def questions(self, split: str) -> list[Question]:
        return [self.pool[each] for each in json.loads(self.split_file.read_text())[split]]

    def suite(self, sides: Mapping[str, str] = FOR_THE_TOOLS) -> Suite:
        """It holds the splits that are named, and nothing of the others."""
        folder, tools = _HERE / self.name, self._tools()
        entries = [
            _entry(question, side, [_TOOLS] if tools else [])
            for split, side in sides.items()
            for question in self.questions(split)
        ]
        files = {SKILL_FILE: (folder / SKILL_FILE).read_bytes(), **tools, **eval_file(self.name, entries)}
        return Suite(self.name, files, {file.name: file.read_text() for file in folder.glob("reference.md")})

    def _tools(self) -> dict[str, bytes]:
        """In the workspace, not the skill: the rivals can edit one text only, so nobody may edit these."""
        if self.name != "coffee":
            return {}
        return {
            f"{_TOOLS}/prices.py": (_HERE / "coffee" / "prices.py").read_bytes(),
            f"{_TOOLS}/coffee.csv": data_file(self.data, "coffee.csv"),
        }


def _entry(question: Question, side: str, files: list[str]) -> Json:
    return {
        "id": question.id,
        "prompt": question.text,
        "split": side,
        "files": files,
        "expected_output": question.answer,
        "assertions": [assertion_for(question.answer)],
    }
