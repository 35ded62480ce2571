import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skillkeeper.skills.evals.documents import EvalFileError
from skillkeeper.skills.evals.patterns import checked
from support.evals import case_folder, evals_of, grader, scenario

YAML = "tests/a/eval.yaml"
MAIN = "p/skills/a/evals/evals.json"
BOMB = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))
CASE = {"prompt": "Go.", "assertions": ["Goes"]}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({YAML: BOMB + scenario()}, "aliases expand to over"),
        (case_folder(grader(BOMB)), "aliases expand to over"),
        ({YAML: scenario(f"a: &a {'x' * 10_000}\n  b: [{'*a,' * 200}]")}, "aliases expand to over"),
        ({YAML: scenario("a: &a [*a]")}, "aliases expand to over"),
        ({YAML: scenario("a: " + "[" * 200_000)}, "nested too deeply|nesting depth"),
        ({YAML: scenario("a:\n  " + "- " * 150 + "x")}, "nested too deeply"),
        ({MAIN: "[" * 150 + "]" * 150}, "nested too deeply"),
        ({YAML: scenario("a: !!python/name:os.system")}, "line 5 .* tag"),
        ({YAML: scenario("#" * (1 << 20))}, "over the limit of 1,048,576 bytes"),
        ({MAIN: json.dumps([CASE] * 5001)}, "more than 5,000 entries"),
        ({MAIN: json.dumps([CASE | {"assertions": ["x"] * 501}])}, "more than 500 assertions"),
        ({MAIN: json.dumps([CASE | {"files": ["SKILL.md"] * 10_001}])}, "more than 10,000 input files"),
        ({YAML: scenario(f"assertions: [{{type: file_exists, path: {'x' * 256}}}]")}, "too long"),
        (case_folder(grader("type: file_exists\npath: a" + "/**" * 5)), "more than 4"),
    ],
)
def test_input_past_a_limit_is_refused(files, message):
    with pytest.raises(EvalFileError, match=message):
        _ = evals_of(files).cases


@pytest.mark.parametrize(
    "pattern",
    [
        "(a{999}){999}",
        "(?x)(a{999} # (\n) {999}",
        "(a{999})(?#c){999}",
        "(a{999}[[:alpha:](]){999}",
        "(" * 17 + "a" + ")+" * 17,
        "(" * 3000 + ")" * 3000,
        "a" * 10_001,
    ],
    ids=lambda pattern: pattern[:20],
)
def test_a_pattern_too_large_to_compile_is_refused(pattern):
    with pytest.raises(ValueError, match="regular expression"):
        checked(pattern)


@pytest.mark.parametrize("pattern", [r"\d{4}-[a-f]{40}-" * 9, r"(?s).{4000,}", r"(.{0,999}\n){0,999}"])
def test_counts_that_do_not_multiply_are_fine(pattern):
    assert checked(pattern) == pattern


VALUES = st.recursive(
    st.sampled_from([None, True, 0, -1, 1.5, "", "a", "..", "(", "file", "Skill", "\0"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["path", "tool"]), inner),
    max_leaves=3,
)
GRADER = {
    "tool": "Bash",
    "pattern": "a",
    "criteria": "a",
    "path": "a",
    "before": "a",
    "after": "a",
    "value": "a",
}
TYPES = ["llm", "regex", "tool_used", "tool_order", "file_exists", "output_contains", "file_not_contains"]
KEYS = [
    *GRADER,
    *["type", "min", "max", "weight", "flags", "match", "target", "focus", "input_match", "exists"],
]
KEYS += [
    "name",
    "id",
    "prompt",
    "setup",
    "files",
    "rubric",
    "assertions",
    "graders",
    "context",
    "execution",
    "split",
    "origin",
]
KEYS += ["add_dirs", "scaffold_script", "commands", "copy_test_files", "expect_tools", "should_trigger"]


@settings(max_examples=120, derandomize=True, deadline=None)
@given(st.sampled_from(TYPES), st.dictionaries(st.sampled_from(KEYS), VALUES, min_size=1, max_size=2))
def test_any_value_in_any_field_loads_or_names_its_fault(kind, changes):
    check = {"type": kind, **GRADER, **changes}
    entry = {"prompt": "Go.", "assertions": [check], "graders": [check], "setup": changes, "context": changes}
    entry |= changes
    for path, content in {YAML: {"scenarios": [entry]}, MAIN: [entry], "p/evals/1/case.yaml": entry}.items():
        evals = evals_of({path: json.dumps(content)})
        with suppress(EvalFileError):
            assert evals.cases or evals.queries or evals.notes
