"""A command's status is a verdict only if the grader itself could run."""

import pytest

from skillkeeper.rollouts.graders import grade
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.trajectory import Trajectory, answer_step
from skillkeeper.rollouts.workspace import fresh_workspace
from skillkeeper.skills.cases import Assertion, Case
from skillkeeper.skills.skill import no_skill, write_files

GIVEN = {"check.sh": b"! absent 2>/dev/null", "check.py": b"import absent"}
WRITTEN = {
    "out.txt": b"bash: jq: command not found\n",
    "plain.sh": b"true",
    "calls.sh": b"absent",
    "dies.sh": b"kill -9 $$",
    "imports.py": b"import absent",
    "locked": b"secret",
}


def graded(command, negated=False):
    case = Case("1", "Write solution.py.", (Assertion("command", command, negated=negated),), files=GIVEN)
    job, answered = Job(no_skill("s"), case), Trajectory(steps=(answer_step("12 grams"),), ending="answered")
    with fresh_workspace(job.skill, case) as sandbox:
        write_files(sandbox.workspace, WRITTEN)
        (sandbox.workspace / "locked").chmod(0)
        return grade(None, job, answered, sandbox)


@pytest.mark.parametrize(
    "command",
    [
        "absent -q grams",
        "! absent 2>/dev/null",
        "absent | grep -q x",
        'test -z "$(absent)"',
        "sh -c absent | cat",
        "echo a | xargs absent",
        "./check.sh",
        "./check.sh 2>/dev/null | cat",
        "! /usr/bin/absent 2>/dev/null",
        "bash check.sh",
        "bash /skill/absent.sh",
        "python3 /skill/absent.py",
        "python3 -m absent 2>&1 | grep -q ok",
        "python3 check.py",
        """python3 -c 'import subprocess; subprocess.run("absent")'""",
        "python3 -c 'if'",
        "if then",
        "find . -name out.txt -exec absent {} + | grep -q x",
        "grep -qE '(' out.txt",
        "grep -q --absent x out.txt",
        "sed 's/a/b' out.txt | grep -q x",
        "kill -9 $$",
        "sh -c 'kill -9 $$' | cat",
        "grep -rq secret .",
        "grep -qs secret locked",
    ],
)
def test_a_grader_that_cannot_run_gives_no_score(command):
    assert graded(command, negated=True).loss == "grader"


@pytest.mark.parametrize(
    "command",
    [
        "./solve.sh",
        "./solve.sh 2>/dev/null | grep -q 1",
        "bash solve.sh",
        "timeout 5 /workspace/bin/solve",
        "python3 solve.py",
        """python3 -c 'import subprocess; subprocess.run("./solve.sh")'""",
        "python3 -c 'import solution'",
        "./plain.sh",
        "bash calls.sh",
        "bash dies.sh",
        "python3 imports.py",
        "grep -q x absent.txt",
        "find absent -exec cat {} +",
        "find out.txt -exec ./solve.sh {} +",
        "sed -f out.txt plain.sh",
        'sed "$(cat out.txt)" plain.sh',
        "grep -q x < absent.txt",
        "! ./solve.sh",
    ],
)
def test_what_the_agent_left_out_or_got_wrong_is_a_failure(command):
    assert graded(command).score == 0


def test_writing_no_script_does_not_pass_for_a_script_that_refuses():
    assert graded("./solve.sh --bad", negated=True).score == 0


@pytest.mark.parametrize(
    "command",
    [
        "cat out.txt",
        "yes | head -1",
        "command -v absent || grep -q grams",
        "./solve.sh || bash plain.sh",
        'false | true; test "${PIPESTATUS[0]}" = 1',
        "false; test $? = 1",
        "set -euo pipefail; test $(python3 -Sc 'print(input()[:2])') = 12",
        "test $(stat -c %a locked) = 0",
    ],
)
def test_watching_a_command_does_not_change_it(command):
    assert graded(command).score == 1
