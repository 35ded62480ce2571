import json

import pytest

from skillkeeper.skills.cases import Assertion
from skillkeeper.skills.evals.documents import EvalFileError
from support.evals import case_folder, evals_of, grader, scenario

MAIN, QUERIES = "p/skills/a/evals/evals.json", "p/skills/a/evals/eval_queries.json"
YAML, CASE_YAML = "tests/p/a/eval.yaml", "p/evals/one/case.yaml"
JUDGED = grader("type: llm", "Goes")


def guide(top=(), **keys):
    return {MAIN: json.dumps({"evals": [{"prompt": "Go.", "assertions": ["Goes"], **keys}], **dict(top)})}


def asserting(**keys):
    return guide(assertions=[{"type": "contains", "value": "x", **keys}])


def query(**keys):
    return {QUERIES: json.dumps([{"query": "Go.", "should_trigger": True, **keys}])}


def in_each_format(key, value):
    line = f"{key}: {json.dumps(value)}"
    folder = case_folder(JUDGED, prompt=f"---\n{line}\n---\nGo.")
    return [guide(**{key: value}), {YAML: scenario(line)}, folder]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        *((files, "probably for `critical`") for files in in_each_format("critcal", True)),
        *((files, "probably for `split`") for files in in_each_format("Split", "train")),
        (guide(assertion=["Stops"]), "probably for `assertions`"),
        (guide(file="a.csv"), "probably for `files`"),
        (guide(expectedOutput="x"), "probably for `expected_output`"),
        (guide(should_triger=False), "probably for `should_trigger`"),
        (guide(query="Stop."), "both `prompt` and `query`"),
        (
            asserting(ignorecase=True),
            "an assertion that has the key `ignorecase`, probably for `ignore_case`",
        ),
        (asserting(pattern="y"), "both `value` and `pattern`"),
        (asserting(ignore_case=True, case_sensitive=True), "contradicts"),
        (guide(assertions=[{"type": "not_contains", "text": "x"}]), "probably for `value`"),
        ({YAML: scenario("rubrics: [Stops]")}, "probably for `rubric`"),
        ({YAML: scenario("setup: {command: [ls]}")}, "probably for `commands`"),
        ({YAML: scenario("assertions: [{type: output_contains, value: a, value: b}]")}, "given twice"),
        (case_folder(grader("type: regex\nflag: i", "a")), "probably for `flags`"),
        (case_folder(grader("type: llm\ntype: regex", "a")), "given twice"),
        (case_folder(JUDGED, prompt="---\nprompt: Stop.\n---\nGo."), "gives `prompt` twice"),
        (case_folder(JUDGED) | {CASE_YAML: "context: {add_dir: [a]}"}, "probably for `add_dirs`"),
        (query(splitt="train"), "probably for `split`"),
    ],
)
def test_a_misspelt_or_doubled_key_is_an_error(files, message):
    evals = evals_of(files)
    with pytest.raises(EvalFileError, match=message):
        _ = evals.cases, evals.queries


CHANGES = {"skip": True, "disabled": "flaky", "enabled": False, "threshold": 0.5, "env": {"A": "b"}}
CHANGES |= {"turns": ["And then?"], "must_not": ["Stops"]}


@pytest.mark.parametrize(
    ("files", "key"),
    [
        *((files, key) for key, value in CHANGES.items() for files in in_each_format(key, value)),
        *((asserting(**{key: 2}), key) for key in ("threshold", "min", "path", "transform", "skip")),
        (guide(assertions=[{"text": "Goes", "negate": True}]), "negate"),
        (guide(assertions=[{"text": "Goes", "type": "negative"}]), "negative"),
        (guide(top={"defaults": {"files": ["a"]}}), "defaults"),
        (guide(top={"assertions": ["Is polite"]}), "assertions"),
        ({YAML: scenario() + "\nenv: {A: b}"}, "env"),
        ({YAML: scenario("assertions: [{type: output_contains, value: a, negate: true}]")}, "negate"),
        (case_folder(grader("type: llm\nthreshold: 0.9", "Goes")), "threshold"),
        (query(skip=True), "skip"),
    ],
)
def test_a_case_that_cannot_be_run_as_written_is_left_out_and_named(files, key):
    evals = evals_of(files)
    [note] = evals.notes
    assert (evals.cases, evals.queries) == ((), [])
    assert "left out" in note.message
    assert f"`{key}`" in note.message


@pytest.mark.parametrize("key", ["timeout", "flavour"])
def test_another_unread_key_is_named(key):
    for evals in map(evals_of, [*in_each_format(key, 5), asserting(**{key: 5}), guide(top={key: 5})]):
        [note] = evals.notes
        assert len(evals.cases) == 1
        assert f"`{key}`" in note.message


@pytest.mark.parametrize(
    ("key", "value"),
    [("notes", "x"), ("_todo", "x"), ("tags", ["x"]), ("skip", False), ("enabled", True), ("env", {})],
)
def test_a_remark_or_a_key_that_asks_for_nothing_passes(key, value):
    for evals in map(evals_of, [*in_each_format(key, value), asserting(**{key: value}), guide({key: value})]):
        assert (len(evals.cases), evals.notes) == (1, [])


@pytest.mark.parametrize(
    ("keys", "wanted"),
    [
        ({"negate": True}, Assertion("contains", "x", negated=True)),
        ({"type": "not_contains", "negate": True}, Assertion("contains", "x")),
        ({"weight": 2}, Assertion("contains", "x", weight=2)),
        ({"ignore_case": True}, Assertion("contains", "x", ignore_case=True)),
        ({"type": "regex", "case_sensitive": False}, Assertion("regex", "(?i)x")),
        ({"type": "regex", "flags": "im"}, Assertion("regex", "(?im)x")),
        ({"type": "equals", "ignore_case": True}, Assertion("regex", r"(?i)\A\s*x\s*\Z")),
    ],
)
def test_an_option_that_can_be_honoured_is(keys, wanted):
    assert evals_of(asserting(**keys)).cases[0].assertions == (wanted,)


def test_input_files_are_files():
    [case] = evals_of(guide(input_files=["a.csv"]) | {"p/skills/a/evals/a.csv": "1"}).cases
    assert case.files == {"a.csv": b"1"}
