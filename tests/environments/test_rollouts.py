import errno
import json
import os
import shutil
import sys
from datetime import timedelta

import pytest

from skillkeeper.environments import resolution
from skillkeeper.rollouts.workspace import as_loaded, as_the_skill_says
from support import environment_trial as trial
from support.agent_clis import PROGRAMS, ROOT, in_namespace, installed
from support.server import Call
from support.world import config_for

TWELVE = {"type": "regex", "value": "(?m)^12$"}


def evals(*assertions, **more):
    return {
        "evals/evals.json": json.dumps(
            {"evals": [{"id": "1", "prompt": "Go.", "assertions": assertions, **more}]}
        )
    }


def runs(command):
    """A student that runs one command and answers with what it printed."""

    def script(request):
        last = request["messages"][-1]
        return last["content"] if last["role"] == "tool" else Call("shell", {"command": command})

    return script


def test_set_up_agent_and_grader_have_the_packages_and_a_new_release_is_run_again(
    project, registry, server, cli, monkeypatch
):
    trial.stock(registry)
    registry.wheel(
        "scales", "2.0", {"scales.py": "def main(): print(13)"}, scripts={"weigh": "scales:main"}, released=7
    )
    server.script = runs("cat before; python -m scales")
    files = evals(TWELVE, {"type": "command", "value": "weigh | grep 12"}, setup=["weigh > before"])
    project.write("`pip install scales`", files, config_for(server))
    assert cli("eval", "--json").skill["score"] == 1
    tomorrow = resolution.today() + timedelta(days=1)
    monkeypatch.setattr(resolution, "today", lambda: tomorrow)
    assert cli("eval", "--json").skill["score"] == 0


def test_a_change_to_a_siblings_script_is_run_again(project, server, cli):
    server.script = runs("sh /skill/../other/run.sh")
    project.write("Run `../other/run.sh`.", evals(TWELVE), config_for(server))
    for printed, score in ((12, 1), (13, 0)):
        project.repo.write({"skills/other/run.sh": f"echo {printed}"})
        assert cli("eval", "--json").skill["score"] == score


@pytest.mark.parametrize(
    ("command", "assertion", "score"),
    [
        ("python -c 'import its_module'", TWELVE, None),
        ("absent --grams", TWELVE, None),
        ("true", {"type": "command", "value": "python -c 'import absent'"}, None),
        ("absent || echo 12", TWELVE, 1),
        ("python -c 'import json.gone'", TWELVE, 0),
    ],
)
def test_a_failure_for_want_of_a_package_is_no_score(
    project, registry, server, cli, command, assertion, score
):
    server.script = runs(command)
    project.write("`pip install absent`", evals(assertion), config_for(server))
    done = cli("eval", "--json")
    assert (done.skill["score"], "`absent` is not in the registry" in done.skill["note"]) == (
        score,
        score is None,
    )
    assert done.err.count("It has to run without") == 1
    assert done.err.index("It has to run without") < done.err.index("running 1 case")


@pytest.mark.parametrize(("command", "score"), [("python /skill/quiet.py", None), ("cat /skill/quiet.py", 0)])
def test_a_script_that_hides_the_want_of_a_package_is_no_score(
    project, registry, server, cli, command, score
):
    script = (
        '# /// script\n# dependencies = ["absent"]\n# ///\ntry: import absent\nexcept ImportError: print(0)'
    )
    server.script = runs(command)
    project.write("Run quiet.py.", {"quiet.py": script, **evals(TWELVE)}, config_for(server))
    assert cli("eval", "--json").skill["score"] == score


def test_a_change_to_any_file_that_the_agent_read_is_run_again(project, server, cli):
    server.script = runs("cat /repository/weight.txt")
    project.write("Look it up.", evals(TWELVE), config_for(server))
    for weight, score, pays in ((12, 1, True), (12, 1, False), (13, 0, True)):
        project.repo.write({"weight.txt": str(weight)})
        server.requests.clear()
        assert (cli("eval", "--json").skill["score"], bool(server.requests)) == (score, pays)


def test_a_copy_of_the_repository_that_met_a_full_disk_is_made_again(project, server, cli, monkeypatch):
    real, room = os.open, [False]

    def opened(path, flags, *more, **options):
        if str(path).endswith("weight.txt") and flags & os.O_CREAT and room and not room.pop():
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(path, flags, *more, **options)

    server.script = runs("cat /repository/weight.txt")
    project.repo.write({"weight.txt": "12"})
    project.write("Look it up.", evals(TWELVE), config_for(server))
    monkeypatch.setattr(os, "open", opened)
    assert (cli("eval", "--json").skill["score"], room) == (1, [])


def test_the_owners_agent_is_offered_the_environment(project, registry, cli):
    trial.stock(registry)
    agent = (
        "import json, subprocess, sys; job = json.load(sys.stdin); "
        "subprocess.run(['sh', '-c', 'weigh; sh ../other/run.sh'], cwd=job['skill_dir'], env=job['env'])"
    )
    project.repo.write(trial.FILES)
    config = f"[agent]\ncommand = {json.dumps([sys.executable, '-c', agent])}"
    project.write("`pip install scales`", evals({"type": "equals", "value": "12\nsibling"}), config)
    assert cli("eval", "main", "--json").skill["score"] == 1


def test_our_folders_do_not_get_into_an_edit(project):
    body = "Run ${CLAUDE_PLUGIN_ROOT}/scripts/run.sh and ${CLAUDE_SKILL_DIR}/../other/run.sh"
    skill = project.write(body).folder.load()
    with project.environment().sandbox(skill) as sandbox:
        loaded = as_loaded(skill, sandbox)
    assert "/repository/scripts/run.sh and /skill/../other/run.sh" in loaded
    assert as_the_skill_says(loaded, skill) == skill.document.text


def test_srt_has_the_environment(project, registry, monkeypatch):
    monkeypatch.setenv("SKILLKEEPER_SANDBOX", "srt")
    monkeypatch.setenv("PATH", str(ROOT / ".tools/node_modules/.bin"), prepend=":")
    if not all(map(shutil.which, ["srt"] if sys.platform == "darwin" else ["srt", "socat", "rg"])):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("srt is not installed.")
    trial.stock(registry)
    project.repo.write(trial.FILES)
    with project.environment().sandbox(project.folder.load()) as sandbox:
        done = sandbox.run("bash", "-c", f"{trial.COMMAND}; sh /skill/../other/run.sh; echo $PWD")
    assert done.output.split() == [*trial.PRINTED, "sibling", "/repository"], done


@pytest.mark.parametrize("name", PROGRAMS)
def test_so_has_an_agent_cli(name, tmp_path_factory):
    if not installed():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No agent CLIs; `make test` installs them.")
    done = in_namespace(tmp_path_factory.mktemp("cli"), "-m", "support.environment_trial", name)
    assert done.returncode == 0, done.stderr
