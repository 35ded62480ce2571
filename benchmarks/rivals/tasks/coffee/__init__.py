"""ToolQA's questions on coffee prices, in the file that SR-Agents publishes."""

import json
import re
from pathlib import Path

from ..source import Material, Question, archive, data_file
from .graders import assertion_for

_HERE = Path(__file__).parent
_QUESTIONS = ("toolqa.json", "e41eb4d4b67c1dd8e1178c88e9e8ff15525b31803694e9459d115c274fb04f0e")
_PRICES = ("coffee.csv", "c998215bd197900aaa3ff75fa4b16dff314202cabd9e91f13baeff781a56703d")


def read(data: Path) -> Material:
    """The published answers to "price range from ... to" are wrong, so those are left out."""
    by_text = {
        row["question"]: _question(row["instance_id"], row["question"], row["eval_data"]["answer"])
        for row in json.loads(data_file(data, *_QUESTIONS))
        if {"toolqa_008", "toolqa_010"} & {*row["skill_annotations"]}
        and "price range from" not in row["question"]
    }
    script = archive(_HERE / "prices.py", {"coffee.csv": data_file(data, *_PRICES)})
    return Material([*by_text.values()], {"scripts/prices.pyz": script}, (_HERE / "reference.md").read_text())


def _question(name: str, text: str, answer: str) -> Question:
    return Question(name, text, answer, assertion_for(answer), kind=re.sub(r"\d", "", text))
