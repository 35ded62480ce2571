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
from . import coffee, services
from .source import Material, Question

READERS = {"coffee": coffee.read, "services": services.read}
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
    def sizes(self) -> Json:
        return tomllib.loads((_HERE / "sizes.toml").read_text())[self.name]

    @cached_property
    def material(self) -> Material:
        return READERS[self.name](self.data)

    def questions(self, split: str) -> list[Question]:
        by_id = {question.id: question for question in self.material.questions}
        return [by_id[each] for each in json.loads(self.split_file.read_text())[split]]

    def suite(self, sides: Mapping[str, str] = FOR_THE_TOOLS, step: int = 1) -> Suite:
        """It holds every `step`th case of the named splits, and nothing of the others."""
        entries = [
            _entry(each, side) for split, side in sides.items() for each in self.questions(split)[::step]
        ]
        files = {SKILL_FILE: (_HERE / self.name / SKILL_FILE).read_bytes(), **eval_file(self.name, entries)}
        return Suite(self.name, files | {**self.material.scripts}, {"reference.md": self.material.reference})


def _entry(question: Question, side: str) -> Json:
    return {
        "id": question.id,
        "prompt": question.text,
        "split": side,
        "expected_output": question.answer,
        "assertions": [question.assertion],
    }
