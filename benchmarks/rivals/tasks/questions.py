"""ToolQA's coffee questions and LogicBench, in the files that SR-Agents publishes."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from skillkeeper.errors import UsageError

LONGEST_PASSAGE = 600


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    answer: str
    kind: str
    """Each split holds the kinds in the same proportions."""


def data_file(data: Path, name: str) -> bytes:
    if not (data / name).is_file():
        raise UsageError(f"{data} has no {name}.", "docs/rivals.md says where to get it.")
    return (data / name).read_bytes()


def coffee(data: Path) -> list[Question]:
    """The published answers to "price range from ... to" are wrong, so those are left out."""
    found = {
        row["question"]: _question(row, re.sub(r"\d", "", row["question"]))
        for row in json.loads(data_file(data, "toolqa.json"))
        if {"toolqa_008", "toolqa_010"} & {*row["skill_annotations"]}
    }
    return [question for text, question in found.items() if "price range from" not in text]


def logic(data: Path) -> list[Question]:
    """One short question a passage. As many are `yes` as `no`, so that a fixed answer gains nothing."""
    by_passage = {
        row["question"].partition("\n")[0]: _question(row, row["eval_data"]["answer"].partition("_")[0])
        for row in json.loads(data_file(data, "logicbench.json"))
        if len(row["question"]) <= LONGEST_PASSAGE
    }
    kinds = [[q for q in by_passage.values() if q.kind == kind] for kind in ("yes", "no", "choice")]
    return [question for one_of_each in zip(*kinds, strict=False) for question in one_of_each]


def _question(row: dict, kind: str) -> Question:
    return Question(row["instance_id"], row["question"], row["eval_data"]["answer"], kind)
