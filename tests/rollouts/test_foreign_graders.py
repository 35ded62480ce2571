"""Assertions from other runners' formats mean here what they mean there."""

from string import ascii_lowercase

import pytest

from skillkeeper.errors import ReplyError
from skillkeeper.gate.leaks import copies_from_cases
from skillkeeper.rollouts import graders
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.trajectory import Step, Trajectory, answer_step
from skillkeeper.rollouts.workspace import fresh_workspace
from skillkeeper.skills.skill import no_skill, write_files
from skillkeeper.skills.tool_names import is_same_tool
from support.evals import case_folder, evals_of, grader, scenario

SKILL = no_skill("a")
STEPS = (
    Step(tool="read_file", arguments={"path": "given.txt"}, observation="Given"),
    Step(tool="shell", arguments={"command": "npm test"}),
    Step(tool="shell", arguments={"command": "ls"}),
)
OUT = "target: {source: file, path: out.txt}"


def graded(files, answer="Built it.\nAll Green, all done."):
    [case] = evals_of(files).cases
    trajectory = Trajectory(steps=(*STEPS, answer_step(answer)), ending="answered")
    with fresh_workspace(SKILL, case) as sandbox:
        (sandbox.workspace / "out.txt").write_text("Result")
        return graders.grade(None, Job(SKILL, case), trajectory, sandbox)


def dotnet(more):
    return {"tests/a/eval.yaml": scenario(more, rubric="[]")}


@pytest.mark.parametrize(
    ("assertion", "score"),
    [
        ("output_contains, value: GREEN", 1),
        ("output_not_contains, value: GREEN", 0),
        ("output_matches, pattern: all.green", 1),
        ("output_not_matches, pattern: ^all", 1),
        ("file_contains, path: '*.txt', value: Result", 1),
        ("file_contains, path: out.txt, value: result", 0),
        ("file_not_contains, path: out.txt, value: Error", 1),
        ("file_not_contains, path: missing.txt, value: Error", 0),
        ("file_not_exists, path: out.txt", 0),
        ("exit_success", 1),
    ],
)
def test_a_scenarios_assertions(assertion, score):
    assert graded(dotnet(f"assertions: [{{type: {assertion}}}]")).score == score


def test_a_scenarios_tools():
    grade = graded(dotnet("expect_tools: [bash, create]\n  reject_tools: [view, edit]"))
    assert grade.unmet == ("tool_used create", "not_tool_used view")


@pytest.mark.parametrize(
    ("fields", "body", "score"),
    [
        ("type: regex", "green", 0),
        ("type: regex\nflags: im", "^all green", 1),
        ("type: regex", "it[^]+done", 1),
        ("type: regex\nflags: i\nmatch: count:2", "all", 1),
        ("type: regex\nmatch: count:2", "l", 0),
        ("type: regex\nmatch: count:0", "red", 1),
        (f"type: regex\n{OUT}", "^Result", 1),
        (f"type: regex\nmatch: not_contains\n{OUT.replace('out', 'missing')}", "x", 0),
        ("type: regex\ntarget: files", r"^out\.txt$", 1),
        ("type: regex\ntarget: trace", "npm test", 1),
        ("type: file_exists\npath: '*.txt'", "", 1),
        ("type: file_exists\npath: given.txt", "", 0),
        ("type: file_exists\npath: out.txt\nexists: false", "", 0),
        ("type: tool_used\ntool: Bash\nmin: 2\nmax: 2", "", 1),
        ("type: tool_used\ntool: Bash\nmax: 1", "", 0),
        ('type: tool_used\ntool: Bash\nmax: 1\ninput_match: \'"command":"npm\'', "", 1),
        ("type: tool_used\ntool: Write\nmin: 0\nmax: 0", "", 1),
        ("type: tool_order\nbefore: Read\nafter: {tool: Bash, input_match: test}", "", 1),
        ("type: tool_order\nbefore: Bash\nafter: Read", "", 0),
    ],
)
def test_a_case_folders_graders(fields, body, score):
    assert graded(case_folder(grader(fields, body)) | {"p/evals/one/input/given.txt": "x"}).score == score


def test_weights_share_out_the_score():
    files = case_folder(grader("type: regex\nweight: 1.5", "Built"), grader("type: regex\nweight: 0.5", "no"))
    assert graded(files).score == 0.75


def test_a_runaway_pattern_is_unscored(monkeypatch):
    monkeypatch.setattr(graders, "REGEX_TIMEOUT_S", 0.05)
    grade = graded(case_folder(grader("type: regex", "(a|aa)+$")), answer="a" * 80 + "!")
    assert (grade.score, "ran for over" in grade.unmet[0]) == (None, True)


def test_tools_are_matched_across_agents_but_not_within_one():
    pairs = [
        ("shell", "Bash"),
        ("bash", "exec_command"),
        ("Edit", "write_file"),
        ("Write", "Edit"),
        ("a", "b"),
    ]
    assert [is_same_tool(*pair) for pair in pairs] == [True, True, True, False, False]


def test_a_scaffold_script_sees_its_folder_and_the_agent_does_not():
    script = (
        'cp "$(dirname "$0")/seed.txt" made.txt\r\nseen=$(ls -A . "$(dirname "$0")")\r\necho $seen > seen\r\n'
    )
    folder = {"case.yaml": "context: {scaffold_script: s.sh}", "s.sh": script, "seed.txt": "Seed"}
    files = case_folder(grader("type: regex", "a")) | {f"p/evals/one/{k}": v for k, v in folder.items()}
    with fresh_workspace(SKILL, evals_of(files).cases[0]) as sandbox:
        assert sorted(each.name for each in sandbox.workspace.iterdir()) == ["made.txt", "seen"]
        assert "graders" not in (sandbox.workspace / "seen").read_text()


def test_a_scenarios_command_may_fail_but_not_be_missing():
    more = "assertions: [{{type: file_exists, path: log}}]\n  setup: {{commands: [{}]}}"
    assert graded(dotnet(more.format("touch log; exit 1"))).score == 1
    with pytest.raises(ReplyError, match="status 127"):
        graded(dotnet(more.format("no-such-compiler")))


@pytest.mark.parametrize("added", ["It comes to TOTAL 4417.", r"Match `^sum:\s+(\d+)$`."])
def test_their_answers_and_patterns_may_not_be_copied_into_a_skill(added):
    pattern = r"{type: output_matches, pattern: '^sum:\s+(\d+)$'}"
    more = f"assertions: [{{type: output_contains, value: total 4417}}, {pattern}]"
    assert copies_from_cases(added, "", evals_of(dotnet(more)).cases)


def test_the_judge_gets_a_rubric_as_one_statement_and_the_file_that_it_is_about():
    class Approving:
        def ask(self, role, prompt, shape, **options):
            self.asked = prompt.user
            return shape(rulings=[{"number": 1, "evidence": "It does.", "holds": True}])

    rubric = grader("type: llm\nfocus: {source: file, path: z.txt}", "Pass if:\n1. short\n2. kind")
    [case], models = evals_of(case_folder(rubric)).cases, Approving()
    with fresh_workspace(SKILL, case) as sandbox:
        write_files(sandbox.workspace, {f"{name}.txt": name.encode() for name in ascii_lowercase})
        graders.grade(
            models, Job(SKILL, case), Trajectory(steps=(answer_step(""),), ending="answered"), sandbox
        )
    assert (
        "\n1. The file z.txt passes this rubric:\n    Pass if:\n    1. short\n    2. kind\n" in models.asked
    )
    assert 'It wrote "z.txt"' in models.asked
