import json
import re
import tomllib
from collections import Counter
from pathlib import Path

import pytest

from rivals.tasks.graders import assertion_for
from rivals.tasks.questions import Question
from rivals.tasks.splits import SIZES, split_ids
from rivals.tasks.task import READERS, Task
from rivals.tools.keeper import dotted_keys, merged
from skillkeeper.errors import UsageError


@pytest.mark.parametrize(
    ("expected", "right", "wrong"),
    [
        ("42.75", ["42.75", "It was $42.750 on 2001-12-06."], ["142.75", "42.751", "-42.75", "42.75 or 43"]),
        ("-1.39%", ["-1.39", "Down: -1.39%"], ["1.39%", "-11.39%"]),
        ("92.0 USD", ["92", "92.00 USD."], ["92.5", "920", "1.92", "1,092"]),
        ("-0.0%", ["0", "-0", "0.0%"], ["0.1", "10"]),
        ("6", ["6 days"], ["On 2001-12-06", "6.5"]),
        ("1491", ["1,491 times", "1491"], ["491"]),
        ("2014-02-19", ["From 2009-01-01 on, 2014-02-19"], ["2014-02-19 to 2015-01-01", "2014-02-18"]),
        ("no", ["No.", "I know:\nno, not yes"], ["Yes, no doubt", "not known", ""]),
        ("bullish", ["Bullish day"], ["bearish or bullish"]),
        ("choice_2", ["choice_2: he rests", "Choice 2"], ["choice_1, choice_2", "choice_3"]),
    ],
)
def test_graders_forgive_wording_and_nothing_else(expected, right, wrong):
    pattern = assertion_for(expected)["value"]
    assert [answer for answer in right + wrong if re.search(pattern, answer)] == right


@pytest.mark.parametrize("seed", range(20))
def test_splits_are_disjoint_repeatable_and_balanced(seed):
    questions = [Question(f"{kind}{n}", "", "", kind) for kind in "abc" for n in range(40)]
    splits = split_ids(questions, sizes := {"train": 30, "dev": 21, "test": 60}, seed)
    assert splits == split_ids(questions[::-1], sizes, seed) != split_ids(questions, sizes, seed + 1)
    assert len({each for ids in splits.values() for each in ids}) == 111
    for name, ids in splits.items():
        assert Counter(each[0] for each in ids) == dict.fromkeys("abc", sizes[name] // 3)


@pytest.mark.parametrize("name", READERS)
def test_the_committed_splits_share_no_case(name):
    splits = json.loads(Task(name, Path()).split_file.read_text())
    assert {split: len(ids) for split, ids in splits.items()} == SIZES
    assert len({each for ids in splits.values() for each in ids}) == sum(SIZES.values())


def test_the_tools_get_the_training_and_validation_cases_and_no_others(tmp_path):
    task = Task("logic", tmp_path)
    splits = json.loads(task.split_file.read_text())
    vars(task)["pool"] = {
        each: Question(each, f"{each}?", "no", "") for ids in splits.values() for each in ids
    }
    _, cases = task.suite().commit_to(tmp_path)
    sides = dict.fromkeys(splits["train"], "train") | dict.fromkeys(splits["validation"], "held-out")
    assert {case.id: case.side for case in cases} == sides


def test_other_data_is_refused(tmp_path):
    (tmp_path / "logicbench.json").write_text("[]")
    for name in READERS:
        with pytest.raises(UsageError, match="not the published file"):
            Task(name, tmp_path).suite()


def test_a_variant_changes_only_the_keys_that_it_names():
    config = merged({"models": {"a": {"n": "é", "t": [1]}}}, {"models": {"a": {"t": 0.5}}, "on": False})
    assert tomllib.loads("".join(dotted_keys(config))) == {"models": {"a": {"n": "é", "t": 0.5}}, "on": False}
