import json

import pytest

from skillkeeper.skills.cases import Assertion
from skillkeeper.skills.evals.documents import EvalFileError
from support.evals import case_folder, evals_of, grader, scenario

YAML = "tests/p/a/eval.yaml"
MAIN = "p/skills/a/evals/evals.json"
JUDGED = grader("type: llm", "Goes")
CASE = {"prompt": "Go.", "assertions": ["Goes"]}


@pytest.mark.parametrize(
    "files",
    [
        {"p/evals/evals.json": json.dumps({"evals": [CASE]})},
        {"p/skills/a/evals.json": json.dumps([CASE])},
        {"p/skills/a/evals/evals.yaml": "evals:\n- prompt: Go.\n  expectations: [Goes]"},
        {"p/skills/a/tests/eval.yaml": scenario()},
        {YAML: "\ufeff# A comment\n---\n" + scenario().replace("\n", "\r\n")},
        {YAML: "shared: &s {prompt: Go., rubric: [Goes]}\nscenarios: [{<<: *s, name: One}]"},
    ],
)
def test_each_place_and_spelling_gives_the_clean_case(files):
    [clean], [loaded] = evals_of({MAIN: json.dumps([CASE])}).cases, evals_of(files).cases
    assert (loaded.digest, loaded.side, loaded.file) == (clean.digest, clean.side, *files)


@pytest.mark.parametrize("written", ["3.10", "no", "010", "1e3", "2026-03-01", "true", "1.5", "12:30", "1_0"])
def test_a_yaml_value_is_read_as_it_is_written(written):
    more = f"assertions:\n  - type: output_contains\n    value: {written}"
    assert evals_of({YAML: scenario(more)}).cases[0].assertions[0].value == written


def test_a_scenarios_set_up_copies_all_but_its_graders():
    listed = "[{path: src/b.cs, source: ../../../tests/p/a/in/a.cs}, {path: c, content: text}]"
    more = f"setup: {{copy_test_files: true, files: {listed}}}"
    [case] = evals_of({YAML: scenario(more), "tests/p/a/in/a.cs": "code"}).cases
    assert case.files == {"in/a.cs": b"code", "src/b.cs": b"code", "c": b"text"}


def test_a_case_is_the_same_from_prompt_md_and_from_case_yaml():
    pattern = grader("type: regex\nflags: i\nweight: 0.5", "a+")
    [in_parts] = evals_of(case_folder(JUDGED, pattern, prompt="---\nruns: 3\n---\nGo.\n")).cases
    graders = "[{type: llm, criteria: Goes}, {type: regex, flags: i, weight: 0.5, pattern: a+}]"
    [whole] = evals_of(
        {"p/evals/one/case.yaml": f"execution:\n  prompt: |\n    Go.\ngraders: {graders}"}
    ).cases
    assert whole.digest == in_parts.digest
    assert whole.assertions[1] == Assertion("regex", "(?i)a+", weight=0.5)


def test_fixtures_reach_the_workspace_and_are_not_taken_for_cases():
    files = case_folder(JUDGED) | case_folder(JUDGED, folder="p/evals/one/sample")
    files |= {"p/evals/one/case.yaml": "context: {add_dirs: [sample]}", "p/evals/one/input/a.txt": "A"}
    [case] = evals_of(files).cases
    assert sorted(case.files) == ["a.txt", "sample/graders/0.md", "sample/prompt.md"]


def test_an_outside_files_inputs_land_where_its_prompt_looks():
    entry = CASE | {"prompt": "Audit evals/fixtures/app.", "files": ["evals/fixtures/app/a.json"]}
    [case] = evals_of({"p/evals/evals.json": json.dumps([entry]), "p/evals/fixtures/app/a.json": "{}"}).cases
    assert case.files == {"evals/fixtures/app/a.json": b"{}"}


@pytest.mark.parametrize(
    ("files", "wanted"),
    [
        (case_folder(JUDGED, grader("type: tool_used\ntool: Skill\ninput_match: 'p:a'")), [True]),
        (case_folder(grader("type: tool_used\ntool: Skill\nmin: 0\nmax: 0")), [False]),
        (case_folder(grader("type: tool_used\ntool: Skill\ninput_match: other")), []),
        ({YAML: scenario("expect_activation: false") + scenario(name="Two")[11:]}, [False, True]),
        ({YAML: scenario()}, []),
        ({"p/evals-extra/1.md": "---\nquery: Go.\nshould_trigger: false\n---\n"}, [False]),
        ({"p/skills/a/evals/triggers.json": '[{"prompt": "Go.", "should_trigger": true}]'}, [True]),
        ({"p/evals/eval_queries.json": '{"queries": [{"query": "Go.", "should_trigger": "True"}]}'}, [True]),
    ],
)
def test_whether_the_skill_should_load_becomes_a_trigger_query(files, wanted):
    assert [(each.text, each.should_trigger) for each in evals_of(files).queries] == [
        ("Go.", w) for w in wanted
    ]


def test_sources_add_up_with_ids_that_last_and_one_side_for_one_prompt():
    outside = {YAML: scenario(name="1"), **case_folder(JUDGED, folder="p/evals/1")}
    before = evals_of(outside).cases
    other_side = "train" if before[0].side == "held-out" else "held-out"
    after = evals_of(outside | {MAIN: json.dumps([CASE | {"split": other_side}])}).cases
    assert [each.id for each in after] == ["1", *(each.id for each in before)] == ["1", "1/", "eval.yaml#1"]
    assert {each.side for each in after} == {other_side}


def test_sources_of_one_name_are_told_apart_by_path():
    cases = evals_of({YAML: scenario(), "p/skills/a/tests/eval.yaml": scenario()}).cases
    assert [each.id for each in cases] == ["p/skills/a/tests/eval.yaml#One", f"{YAML}#One"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({YAML: scenario("max_tokens: 9")}, "left out, since it has `max_tokens`"),
        ({YAML: scenario("expect_tools: [bash, dotnet]")}, "needs the tool `dotnet`"),
        (case_folder(JUDGED) | {"p/evals/one/case.yaml": "context: {history_file: h}"}, "case is left out"),
        (case_folder(JUDGED, grader("type: regex\ntarget: mock_calls", "a")), "no mock is run"),
        (case_folder(JUDGED) | {"p/evals/one/graders/a.py": ""}, "only Markdown ones are run"),
        (case_folder(grader("type: baseline", "Goes")), "left out, since it has a `baseline`"),
        (case_folder(JUDGED, prompt="---\nenv: {EVAL_A: b}\n---\nGo."), "left out, since it has `env`"),
        (case_folder(JUDGED) | {"p/evals/mocks/s/t.md": "Reply"}, "has mocks"),
        (case_folder(), "prompt.md: it looks like part of an eval"),
        ({"p/skills/a/evals/set/1.json": '{"prompt": "Go.", "judge": []}'}, "format that is not read"),
        ({"p/evals/triggers.json": '{"query": "Go.", "should_trigger": 1'}, "queries are not read"),
        ({MAIN: json.dumps({"evals": [CASE], "more": [CASE]})}, "`more` is not read"),
        ({MAIN: json.dumps([CASE | {"must_not": ["Stops"]}])}, "`must_not`, which is not graded"),
        ({MAIN: json.dumps([CASE | {"setup": "A clean tree"}])}, "not a list of shell commands"),
    ],
)
def test_what_is_not_tested_as_written_gets_a_note(files, message):
    [note] = evals_of(files).notes
    assert message in note.message


def test_other_files_are_left_in_peace():
    files = {"evals/files/evals.json": "[", "assets/evals.json": "[", "eval.yaml": "batch: 8"}
    evals = evals_of({f"p/skills/a/{path}": text for path, text in files.items()})
    assert (evals.cases, evals.queries, evals.notes) == ((), [], [])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({YAML: scenario("prompt: Again.")}, "`prompt` is given twice"),
        ({YAML: scenario("assertions: [{type: output_has, value: a}]")}, "`One` has an assertion of unknown"),
        ({YAML: scenario("assertions: [{type: output_matches}]")}, "has no `pattern`"),
        ({YAML: scenario(rubric="\n  - Says: go")}, "needs quotes"),
        ({YAML: scenario(rubric="[]")}, "neither `assertions` nor `rubric`"),
        ({YAML: scenario("setup: {files: [{path: ../a, content: a}]}")}, "not inside the workspace"),
        ({YAML: scenario("setup: {files: [{path: a, source: eval.yaml}]}")}, "show the agent its graders"),
        ({YAML: scenario("setup: {files: [{path: a, source: ../../../../a}]}")}, "not in the repository"),
        (
            {YAML: scenario("setup: {files: [{path: a, content: a}, {path: a/b, content: a}]}")},
            "and a folder",
        ),
        (case_folder(grader("type: vibes")), "0.md: the grader has the unknown type `vibes`"),
        (case_folder(grader("type: llm")), "has no `criteria`"),
        (case_folder(grader("type: tool_used\ntool: Bash\nmax: 0")), "`max` below its `min`"),
        (case_folder(JUDGED, prompt=""), "has no `prompt`"),
        ({"p/evals/one/case.yaml": "execution: {prompt: Go.}"}, "has no graders"),
        (case_folder(JUDGED) | {"p/evals/one/case.yaml": "context: {add_dirs: [..]}"}, "not in the case's"),
    ],
)
def test_a_malformed_source_names_the_cause(files, message):
    with pytest.raises(EvalFileError, match=message):
        _ = evals_of(files).cases


def test_a_fault_gives_its_file_and_line_and_spares_the_queries():
    queries = {"p/skills/a/eval_queries.json": '[{"query": "Go.", "should_trigger": true}]'}
    evals = evals_of(case_folder(grader("type: llm\nfocus: a: b")) | queries)
    with pytest.raises(EvalFileError) as raised:
        _ = evals.cases
    assert (raised.value.file, raised.value.line) == ("../../evals/one/graders/0.md", 3)
    assert len(evals.queries) == 1
