"""ToolQA's coffee questions and LogicBench, in the files that SR-Agents publishes."""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path

from skillkeeper.errors import UsageError

LONGEST_PASSAGE = 600
# The split ids and the answers hold for these exact files.
SHA256 = {
    "toolqa.json": "e41eb4d4b67c1dd8e1178c88e9e8ff15525b31803694e9459d115c274fb04f0e",
    "logicbench.json": "af5055caac041ea08cee47622f5d922b47b2ba0a8e3a60b87349599eeff1bdfe",
    "coffee.csv": "c998215bd197900aaa3ff75fa4b16dff314202cabd9e91f13baeff781a56703d",
}


@dataclass(frozen=True)
class Question:
    id: str
    text: str
    answer: str
    kind: str
    """Each split holds the kinds in the same proportions."""


def data_file(data: Path, name: str) -> bytes:
    content = (data / name).read_bytes() if (data / name).is_file() else b""
    if hashlib.sha256(content).hexdigest() != SHA256[name]:
        raise UsageError(
            f"{data / name} is missing, or is not the published file.", "docs/rivals.md says where to get it."
        )
    return content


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
