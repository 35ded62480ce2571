"""The Action's scripts, with a shell script as Skillkeeper. benchmarks/act_run.py has the real one."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from skillkeeper.environments.store import root_folder
from skillkeeper.state.reservations import Settlement
from skillkeeper.state.store import now

FOLDER = Path(__file__).parents[2] / "action"
ORDER = "::add-mask::x"
LAUNCH = "import runpy, sys; _, sys.executable, path = sys.argv; runpy.run_path(path, run_name='__main__')"


class Step:
    def __init__(self, folder):
        self.folder = folder
        files = {name: str(folder / name) for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        inputs = {"MODE": "evolve", "TASK": "improve", "SKILLS": "", "ROUNDS": "1", "SHARD": "1/1"}
        inputs |= {"KEYLESS": "false"}
        self.env = {f"INPUT_{name}": value for name, value in inputs.items()} | files
        self.env |= {"PATH": os.environ["PATH"], "RUNNER_TEMP": str(folder), "RESULTS": "results"}
        self.env |= {"HOME": str(folder / "home"), "HAS_TOKEN": "true", "GITHUB_RUN_ID": "1"}
        self.env |= {"GITHUB_EVENT_NAME": "pull_request", "PULL_NUMBER": "7", "PULL_HEAD": "abc"}

    def plan(self, script="plan.sh", **env):
        return subprocess.run(
            [shutil.which("bash"), FOLDER / script], env=self.env | env, capture_output=True, text=True
        )

    def start(self, task, script, **env):
        program = self.folder / "skillkeeper"
        program.write_text(f'#!/bin/sh\nshift 3\nprintf "%s\\n" "$@" >>arguments\n{script}\n')
        program.chmod(0o755)
        command = [sys.executable, "-c", LAUNCH, program, FOLDER / "run.py"]
        env = self.env | env | {"TASK": task}
        return subprocess.Popen(command, cwd=self.folder, env=env, stdout=subprocess.PIPE, text=True)

    def run(self, task, script, **env):
        """The status, and the lines that the runner would still read as commands."""
        with self.start(task, script, **env) as running:
            first, *self.log = running.stdout.read().splitlines()
        resume = self.log.index(f"::{first.removeprefix('::stop-commands::')}::")
        return running.returncode, self.log[resume + 1 :]

    def read(self, name):
        return (self.folder / name).read_text()

    @property
    def outputs(self):
        return dict(line.split("=", 1) for line in self.read("GITHUB_OUTPUT").splitlines())


@pytest.fixture
def step(tmp_path):
    return Step(tmp_path)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("MODE", value) for value in ("", "both", ORDER)),
        *(("TASK", value) for value in ("publish", f"improve\n{ORDER}")),
        *(("KEYLESS", value) for value in ("", "yes")),
        *(("ROUNDS", value) for value in ("0", "1.5", "")),
        *(("SHARD", value) for value in ("0/2", "3/2", "1", "1/")),
    ],
)
def test_a_bad_input_is_named_and_not_repeated(step, name, value):
    done = step.plan(**{f"INPUT_{name}": value})
    assert done.returncode == 2
    assert f"Set {name.lower()} to" in done.stdout
    assert ORDER not in done.stdout + done.stderr


def test_a_review_needs_the_pull_request_trigger(step):
    assert step.plan(INPUT_TASK="review", GITHUB_EVENT_NAME="pull_request_target").returncode == 2


@pytest.mark.parametrize(
    ("mode", "task"), [("publish", "improve"), ("probe", "improve"), ("evolve", "check")]
)
def test_a_job_without_a_model_is_light_and_uploads_nothing(step, mode, task):
    step.plan(INPUT_MODE=mode, INPUT_TASK=task)
    assert (step.outputs["lock"], step.outputs.get("artifact")) == ("light", None)
    assert not {"environments", "saves", "node", "paid"} & step.outputs.keys()


def test_a_keyless_job_is_light_but_has_environments_and_results(step, monkeypatch):
    step.plan(INPUT_KEYLESS="true")
    monkeypatch.delenv("SKILLKEEPER_CACHE")
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv("HOME", step.env["HOME"])
    assert (step.outputs["lock"], "artifact" in step.outputs) == ("light", True)
    assert sys.platform != "linux" or step.outputs["environments"] == str(root_folder())


@pytest.mark.parametrize(
    ("task", "event", "saves"),
    [
        *(("improve", event, True) for event in ("schedule", "workflow_dispatch")),
        *(("improve", event, False) for event in ("pull_request", "pull_request_target", "workflow_run")),
        ("commands", "issue_comment", False),
        ("review", "pull_request", False),
    ],
)
def test_nothing_that_a_pull_request_starts_saves_environments(step, task, event, saves):
    step.plan(INPUT_TASK=task, GITHUB_EVENT_NAME=event, SKILLKEEPER_CACHE="/kept")
    assert (step.outputs["environments"], "saves" in step.outputs) == ("/kept/environments", saves)


@pytest.mark.parametrize(
    ("task", "event", "key"),
    [
        ("improve", "schedule", "base-improve-2-of-3"),
        ("commands", "workflow_dispatch", "base-commands-2-of-3"),
        ("review", "pull_request", "pull-7-review-2-of-3"),
        ("improve", "pull_request", "pull-7-improve-2-of-3"),
        *(("commands", event, None) for event in ("issue_comment", "pull_request_review", "workflow_run")),
        ("improve", "pull_request_target", None),
    ],
)
def test_each_job_saves_what_it_paid_for_under_a_key_of_its_own(step, task, event, key):
    def planned():
        step.plan(INPUT_TASK=task, GITHUB_EVENT_NAME=event, INPUT_SHARD="2/3")
        return step.outputs.get("paid-key")

    first, second = planned(), planned()
    assert step.outputs["paid-other"].startswith("skillkeeper-paid-base-")
    if key:
        assert first != second
        assert first.startswith(step.outputs["paid-own"])
        assert step.outputs["paid-own"] == f"skillkeeper-paid-{key}-"
    else:
        assert first is None


def test_keeping_installs_nothing_and_reads_what_the_weekly_run_saved(step):
    step.plan(INPUT_MODE="keep", GITHUB_EVENT_NAME="schedule")
    assert step.outputs["paid-own"] == "skillkeeper-paid-base-improve-1-of-1-"
    assert not {"lock", "artifact", "paid-key"} & step.outputs.keys()


def test_an_empty_secret_is_named(step):
    assert "github-token is empty" in step.plan(HAS_TOKEN="false").stdout
    _, [advice] = step.run("improve", "exit 2", OPENAI_API_KEY="", OTHER_API_KEY="set")
    assert "an empty OPENAI_API_KEY. Add the secret under Settings" in advice
    assert step.run("improve", "", OPENAI_API_KEY="", INPUT_KEYLESS="true") == (0, [])
    assert "an empty OPENAI_API_KEY" in step.read("GITHUB_STEP_SUMMARY")


def test_a_failed_probe_fails_its_job(step):
    assert step.run("probe", "exit 3") == (3, [])
    assert step.read("arguments").split() == ["publish", "--check"]


@pytest.mark.parametrize(
    ("ending", "status", "is_idle"), [("proposed", 0, True), ("would_run", 0, False), ("error", 2, False)]
)
def test_a_probe_is_idle_only_if_a_dry_run_says_so(step, ending, status, is_idle):
    result = json.dumps({"skills": [{"ending": ending, "forecast": {"usd": 1}}]})
    script = f'[ "$1" = publish ] || {{ printf %s "$JSON"; exit {status}; }}'
    assert step.run("probe", script, JSON=result, GITHUB_EVENT_NAME="schedule", INPUT_TASK="commands")[0] == 0
    arguments = step.read("arguments").split()
    assert (arguments[:3], "--idle" in arguments) == (["evolve", "--dry-run", "--requested"], is_idle)


def test_a_keyless_probe_runs_nothing(step):
    assert step.run("probe", "exit 3", INPUT_KEYLESS="true") == (0, [])


def test_a_job_that_fails_before_it_can_spend_still_settles_its_part(step):
    step.plan(INPUT_SHARD="2/3", GITHUB_RUN_ATTEMPT="4", TZ="Asia/Kolkata")
    [file] = Path(step.outputs["results"]).iterdir()
    settlement = Settlement.model_validate_json(file.read_text())
    assert (settlement.run, step.outputs["run"], settlement.shard, settlement.shards) == ("1-4", "1-4", 2, 3)
    assert abs((now() - settlement.at).total_seconds()) < 600


def test_node_is_set_up_only_where_it_is_missing(step, tmp_path):
    (programs := tmp_path / "bin").mkdir()
    for name, program in {"uname": "uname", "mktemp": "mktemp", "node": "true", "npm": "true"}.items():
        (programs / name).symlink_to(shutil.which(program))
    assert (step.plan(PATH=str(programs)).returncode, step.outputs.get("node")) == (0, None)
    (programs / "npm").unlink()
    assert (step.plan(PATH=str(programs)).returncode, step.outputs.get("node")) == (0, "missing")


def test_the_cache_key_follows_what_is_installed(step, tmp_path):
    def key():
        (tmp_path / "GITHUB_OUTPUT").write_text("")
        assert step.plan("cache_key.sh", ENVIRONMENTS=str(tmp_path), PREFIX="p-").returncode == 0
        return step.outputs.get("key")

    assert key() is None
    (tmp_path / "installed/a").mkdir(parents=True)
    first = key()
    assert (first[:2], key()) == ("p-", first)
    (tmp_path / "installed/b").mkdir()
    assert key() != first


def test_a_repeated_attempt_keeps_the_first_ones_artifact(step):
    names = {step.plan() and step.outputs["artifact"] for _ in range(2)}
    assert [name.startswith("skillkeeper-results-") for name in names] == [True, True]


def test_evolve_passes_names_as_words_and_keeps_text_inert(step):
    skill = {"name": "a", "ending": "no_gain", "reason": f"@all\n{ORDER}", "remedy": "<img>", "branch": None}
    fault = {"file": "x.py", "line": 3, "quotation": "<img>", "fault": "It fails, @all.", "reason": "Unsure."}
    skill |= {"fixes": [], "unfixed": [fault]}
    result = {"skills": [skill, skill | {"branch": "b"}], "spend": {"a": {"usd": 1}, "b": {"usd": 0.5}}}
    script = f'echo {ORDER} >&2; printf %s "$JSON"; exit 3'
    done = step.run(
        "commands", script, JSON=json.dumps(result), INPUT_KEYLESS="true", INPUT_SKILLS="--pr 'a b'\n$(id)"
    )
    assert (done, ORDER in step.log) == ((3, []), True)
    assert step.read("arguments").startswith("evolve\n--requested\n--keyless\n")
    assert step.read("arguments").endswith("\n--\n--pr\na b\n$(id)\n")
    assert step.outputs == {"proposals": "1", "usd": "1.5000"}
    assert [live for live in ("@all", "<img") if live in step.read("GITHUB_STEP_SUMMARY")] == []
    told = "`x.py:3`: It fails, @&#8203;all. It says “&lt;img&gt;”. **Not fixed:** Unsure."
    assert told in step.read("GITHUB_STEP_SUMMARY")


def test_an_unclosed_quotation_is_refused(step):
    status, [message] = step.run("improve", "", INPUT_SKILLS="'a")
    assert (status, "quotation in skills" in message) == (2, True)


def test_only_annotations_reach_the_runner(step):
    script = f"printf '::error file=a::b\\r{ORDER}\\n{ORDER}\\n'; printf unfinished >&2; exit 1"
    assert step.run("check", script) == (1, ["::error file=a::b"])
    assert step.read("arguments").split() == ["review", "HEAD^1", "--pull", "7", "--head", "abc", "--keyless"]


def test_publish_gives_outputs_and_a_summary_that_fits(step):
    result = {"pull_requests": [{"url": "u"}], "dashboard": "d\nusd=0", "problems": ["No access."]}
    script = 'if [ "$1" = publish ]; then printf %s "$JSON"; exit 3; else yes é | head -n 600000; fi'
    assert step.run("publish", script, JSON=json.dumps(result)) == (3, [])
    assert step.outputs == {"pull-requests": '[{"url": "u"}]', "dashboard": "dusd=0"}
    assert step.read("GITHUB_STEP_SUMMARY").startswith("- No access.\n\né")
    assert len(step.read("GITHUB_STEP_SUMMARY").encode()) < 1 << 20


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGHUP])
def test_cancelling_lets_skillkeeper_finish_its_records(step, sent):
    script = "trap 'echo spent >record; echo {; exit 130' INT HUP; sleep 0.2; echo up >&2; "
    with step.start("improve", script + "for _ in $(seq 100); do sleep 0.05; done") as running:
        next(line for line in running.stdout if line == "up\n")
        running.send_signal(sent)
        running.stdout.read()
    assert (running.returncode, step.read("record")) == (130, "spent\n")
    assert "stopped early" in step.read("GITHUB_STEP_SUMMARY")
