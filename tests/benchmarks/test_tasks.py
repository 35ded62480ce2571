import json
import re
import subprocess
import tomllib
from collections import Counter
from pathlib import Path

import pytest

from rivals.tasks import services
from rivals.tasks.coffee.graders import assertion_for
from rivals.tasks.services.search import REQUEST_FILE, checked
from rivals.tasks.source import Material, Question
from rivals.tasks.splits import split_ids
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
        ("bullish", ["Bullish day"], ["bearish or bullish"]),
    ],
)
def test_graders_forgive_wording_and_nothing_else(expected, right, wrong):
    pattern = assertion_for(expected)["value"]
    assert [answer for answer in right + wrong if re.search(pattern, answer)] == right


SHOWS = {"required": ["city"], "properties": {"city": {}, "date": {}, "kind": {"enum": ["Music", "any"]}}}


def test_a_request_passes_only_with_the_published_values(tmp_path):
    accepted = {"city": ["St. Paul, MN"], "kind": ["", "any"]}
    check = services.question("shows", "1", "What is on?", accepted).assertion["value"]

    def passes(*arguments):
        (tmp_path / REQUEST_FILE).write_text(checked({"shows": SHOWS}, "shows", *arguments) + "\n")
        return subprocess.run(check, shell=True, cwd=tmp_path).returncode == 0

    assert passes("city=st paul mn")
    assert passes("kind=any", "city=St. Paul, MN")
    assert not passes("city=St. Paul")
    assert not passes("city=St. Paul, MN", "kind=Music")
    for wrong in (["kind=any"], ["city=x", "kind=Jazz"], ["town=x"], ["Paul"]):
        with pytest.raises(SystemExit):
            passes(*wrong)


def test_a_request_whose_answer_cannot_be_reached_is_left_out():
    fair = {"city": ["Oslo, NO"], "date": ["2023-03-01"], "kind": ["Music"], "other": [""]}
    assert services.is_fair("Oslo, 1 March 2023", fair, SHOWS)
    for change in ({"city": ["Oslo"]}, {"date": ["2019-03-01"]}, {"kind": ["Jazz"]}, {"other": ["x"]}):
        assert not services.is_fair("Oslo, 1 March 2023", fair | change, SHOWS)


@pytest.mark.parametrize("seed", range(20))
def test_splits_are_disjoint_repeatable_and_balanced(seed):
    questions = [Question(f"{kind}{n}", "", "", {}, kind) for kind in "abc" for n in range(40)]
    splits = split_ids(questions, sizes := {"train": 30, "dev": 21, "test": 60}, seed)
    assert splits == split_ids(questions[::-1], sizes, seed) != split_ids(questions, sizes, seed + 1)
    assert len({each for ids in splits.values() for each in ids}) == 111
    for name, ids in splits.items():
        assert Counter(each[0] for each in ids) == dict.fromkeys("abc", sizes[name] // 3)


@pytest.mark.parametrize("name", READERS)
def test_the_committed_splits_share_no_case(name):
    task = Task(name, Path())
    splits, sizes = json.loads(task.split_file.read_text()), task.sizes["splits"]
    assert {split: len(ids) for split, ids in splits.items()} == sizes
    assert len({each for ids in splits.values() for each in ids}) == sum(sizes.values())


def test_the_tools_get_the_training_and_validation_cases_and_no_others(tmp_path):
    task = Task("services", tmp_path)
    splits = json.loads(task.split_file.read_text())
    questions = [
        Question(each, f"{each}?", "1", assertion_for("1"), "") for e in splits.values() for each in e
    ]
    vars(task)["material"] = Material(questions, {}, "")
    _, cases = task.suite().commit_to(tmp_path)
    sides = dict.fromkeys(splits["train"], "train") | dict.fromkeys(splits["validation"], "held-out")
    assert {case.id: case.side for case in cases} == sides


def test_other_data_is_refused(tmp_path):
    (tmp_path / "toolqa.json").write_text("[]")
    for name in READERS:
        with pytest.raises(UsageError, match="not the published file"):
            Task(name, tmp_path).suite()


def test_a_variant_changes_only_the_keys_that_it_names():
    config = merged({"models": {"a": {"n": "é", "t": [1]}}}, {"models": {"a": {"t": 0.5}}, "on": False})
    assert tomllib.loads("".join(dotted_keys(config))) == {"models": {"a": {"n": "é", "t": 0.5}}, "on": False}
