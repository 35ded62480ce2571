import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skillkeeper.errors import SkillError
from skillkeeper.skills.cases import Assertion
from skillkeeper.skills.discovery import discover
from skillkeeper.skills.evals.loading import load_cases
from support.evals import InMemory
from support.repos import skill_md


def load(evals):
    text = evals if isinstance(evals, str) else json.dumps(evals)
    inputs = {
        "a/evals/files/one.csv": "1",
        "a/evals/files/set/two.csv": "2",
        "a/evals/other/one.csv": "other",
    }
    [folder] = discover(InMemory({"a/SKILL.md": skill_md("a"), "a/evals/evals.json": text, **inputs}))
    return load_cases(folder)


def case(**fields):
    return {"prompt": "Go.", "assertions": ["Goes"], **fields}


@pytest.mark.parametrize(
    "evals",
    [
        {"skill_name": "a", "evals": [case(id=1, files=[])]},
        "\ufeff" + json.dumps({"evals": [case(files=None)]}, indent=1).replace("\n", "\r\n"),
        {"test_cases": [{"id": "1", "query": "Go.", "expected_behavior": ["Goes"]}]},
        [{"prompt": "Go.", "expectations": [{"text": "Goes"}]}],
        [case(assertions=[{"name": "n", "type": "qualitative", "description": "Goes"}])],
        [case(assertions="Goes")],
    ],
)
def test_variants_load_as_the_clean_file_does(evals):
    [loaded] = load(evals)
    assert (loaded.id, loaded.prompt, loaded.assertions) == ("1", "Go.", (Assertion("judged", "Goes"),))


def test_with_no_assertions_the_expected_output_is_judged():
    [loaded] = load([{"id": 0, "prompt": "Go.", "expected_output": "It goes."}])
    assert (loaded.id, loaded.assertions) == ("0", (Assertion("judged", "The run achieves this: It goes."),))


def test_input_files_land_by_base_name_or_where_the_prompt_says():
    by_name, by_path = load(
        [
            case(files=["evals/files/one.csv", "files\\set"]),
            case(prompt="Read evals/files/one.csv.", files=["evals/files/one.csv"]),
        ]
    )
    assert by_name.files == {"one.csv": b"1", "set/two.csv": b"2"}
    assert by_path.files == {"evals/files/one.csv": b"1"}


@pytest.mark.parametrize(
    ("evals", "message"),
    [
        ('{"evals": [\n\n}', "line 3 is not valid JSON"),
        ('{"evals": [], "evals": []}', "`evals` is given twice"),
        ("[" * 5000, "nested too deeply"),
        ({"tests": []}, "must be a list"),
        ([case(prompt=" ")], "case 1 has no `prompt`"),
        ([case(assertions=[])], "neither"),
        ([case(id="x"), case(id="x")], "two cases have the id x"),
        ([{"prompt": "Go.", "expected_output": "x", "asertions": ["y"]}], "probably for `assertions`"),
        ([case(assertions=[{"type": "contain", "value": "x"}])], "unknown type `contain`"),
        ([case(assertions=[{"type": "regex", "value": "("}])], "bad regular expression"),
        ([case(assertions=[{"type": "contains", "value": ["x"]}])], "not text"),
        ([case(assertions=[{"type": "file_exists", "path": "../x"}])], "not inside the workspace"),
        ([case(files=["../../etc/passwd"])], "not in the skill's folder"),
        ([case(files=["evals"])], "would show the agent its graders"),
        ([case(files=["files/one.csv", "other/one.csv"])], "two files named one.csv"),
        ([case(split="test")], "`split` is"),
        ([case(split="train"), case(split="held-out")], "on the other side"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_malformed_file_names_the_cause(evals, message):
    with pytest.raises(SkillError, match=message):
        load(evals)


@given(st.lists(st.text("abc ", min_size=1).filter(str.strip), min_size=2, max_size=8), st.randoms())
def test_a_cases_side_does_not_depend_on_the_others(prompts, random):
    sides = {each.prompt: each.side for each in load([case(prompt=prompt) for prompt in prompts])}
    fewer = random.sample(prompts, len(prompts) // 2)
    assert all(sides[each.prompt] == each.side for each in load([case(prompt=prompt) for prompt in fewer]))


def test_the_split_is_about_even_and_keeps_an_origin_together():
    sides = [each.side for each in load([case(prompt=f"Task {n}", origin=n // 2) for n in range(400)])]
    assert sides[::2] == sides[1::2]
    assert 160 < sides.count("train") < 240


def test_one_prompt_is_on_one_side_whatever_its_origins():
    linked = [case(prompt=f"Task {n // 2}", origin=(n + 1) // 2) for n in range(20)]
    assert len({each.side for each in load(linked)}) == 1


def test_a_drafted_case_keeps_its_provenance_out_of_its_digest():
    extras = {"written_by": "model", "basis": "b", "source": "s", "plan_only": True, "correction": {}}
    plain, drafted, set_up = load([case(), case(**extras), case(setup=["git init"])])
    assert (drafted.is_model_written, drafted.plan_only, drafted.file) == (True, True, "a/evals/evals.json")
    assert plain.digest == drafted.digest != set_up.digest


def test_stored_digests_keep_their_values():
    assertions = ["Goes", {"type": "not_file_contains", "path": "a", "value": 1}]
    [loaded] = load([case(assertions=assertions, files=["files/one.csv"], expected_output="x")])
    assert (loaded.digest, loaded.mark) == ("678542918431fcfe3afdaab49007ca07", "2a32e093")
