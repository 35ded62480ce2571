import pytest

from skillkeeper.errors import ReplyError
from skillkeeper.rollouts.workspace import fresh_workspace
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import no_skill


def prepared(*setup):
    return fresh_workspace(no_skill("s"), Case("1", "Go.", (), files={"given": b"0"}, setup=setup))


def test_set_up_runs_in_order_and_its_files_are_not_the_agents():
    with prepared("cp given a; echo 1 >> a", "cp a b") as sandbox:
        assert (sandbox.workspace / "b").read_text() == "01\n"
        sandbox.run("bash", "-c", "printf changed > a; printf new > c")
        assert {file.name: file.read() for file in sandbox.written()} == {"a": b"changed", "c": b"new"}


def test_a_failing_command_is_named():
    message = "command 2 of case 1 exited with status 3: No luck"
    with pytest.raises(ReplyError, match=message), prepared("true", "echo No luck >&2; exit 3"):
        pass
