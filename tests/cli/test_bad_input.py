"""Each gives one message that names the cause and the next step, before anything avoidable is spent."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter

import pytest

from skillkeeper.models.budget import without_shortfall
from support.server import Refusal
from support.world import asked, config_for, parcel_files


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ("", "student, which is the model that your skills are for. Run `skillkeeper init`"),
        ("[models\n", "not valid TOML"),
        ("[modles]\n", "unknown key `modles`; did you mean `models`?"),
        ("[budget]\nuds = 1\n", "budget: unknown key `uds`; did you mean `usd`?"),
        ("[budget]\nusd = -1\n", "budget.usd: Input should be greater than or equal to 0"),
        ("[models]\n".encode("utf-16"), "Save it as UTF-8"),
        ('[models]\nstudent = "nowhere/x"\nteacher = "nowhere/x"', "`nowhere/x` is not known"),
        ('[models]\nstudent = "anthropic/claude-haiku-4-5"\nteacher = "nowhere/x"', "Set ANTHROPIC_API_KEY"),
        ('[teacher.references]\nparsels = ["a.md"]', "`parsels`, which is not a skill"),
    ],
)
def test_bad_configuration(parcels, cli, config, message):
    parcels.write({"skillkeeper.toml": config})
    result = cli("evolve")

    assert (result.status, result.out, result.err.count("error:")) == (2, "", 1)
    assert message in result.err


@pytest.mark.parametrize("command", ["check", "log", "mine", "eval", "evolve"])
def test_not_a_repository(cli, tmp_path, command):
    result = cli(command, at=tmp_path)
    assert result.status == 2
    assert "is not in a git repository. Run `git init`" in result.err


def test_unknown_skill_and_revision(parcels, cli):
    assert "Did you mean `parcels`?" in cli("evolve", "parsels").err
    assert "`nope` is not a commit" in cli("eval", "--against", "nope").err


@pytest.mark.parametrize("bwrap", [None, "#!/bin/sh\necho 'bwrap: no namespaces' >&2; exit 1"])
def test_without_a_working_sandbox_nothing_is_spent(parcels, cli, server, tmp_path, monkeypatch, bwrap):
    (programs := tmp_path / "programs").mkdir()
    (programs / "git").symlink_to(shutil.which("git"))
    if bwrap:
        (programs / "bwrap").write_text(bwrap)
        (programs / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(programs))

    result = cli("evolve")

    assert (result.status, server.requests) == (2, [])
    assert "bubblewrap" in result.err


@pytest.mark.parametrize(("status", "exit_status"), [(404, 2), (503, 3)])
def test_a_bad_teacher_is_found_before_the_student_runs(parcels, cli, server, world, status, exit_status):
    refusal = Refusal(status, headers={"Retry-After": "0"})
    server.script = lambda request: refusal if request["model"] == "teacher" else world(request)
    result = cli("evolve")

    assert result.status == exit_status
    assert "`openai/teacher`" in result.out + result.err
    assert asked(server, "agent") == []


@pytest.mark.parametrize("command", ["eval", "evolve"])
def test_a_dead_provider(parcels, cli, server, monkeypatch, command):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        dead = f"http://127.0.0.1:{unanswered.getsockname()[1]}/v1"
        config = config_for(server).replace(server.url, dead)
        parcels.commit({**parcel_files("second"), "skillkeeper.toml": config})
        result = cli(command)

    assert result.status == 3
    assert (result.out + result.err).count("is not answering") == 1


def training_calls(server):
    return Counter(text for text in asked(server, "agent", "student") if "train-" in text)


def test_a_capped_run_says_so_and_resumes_without_paying_twice(parcels, cli, server):
    parcels.write({"skillkeeper.toml": config_for(server, "[budget]\nusd = 0.004\n", ", max_tokens = 100")})
    capped = cli("evolve", "--json")
    parcels.write({"skillkeeper.toml": config_for(server, options=", max_tokens = 100")})

    assert (capped.status, capped.skill["ending"]) == (3, "budget")
    assert 0 < sum(role["usd"] for role in capped.json["spend"].values()) <= 0.004
    assert cli("evolve", "--json").skill["ending"] == "proposed"
    assert set(training_calls(server).values()) == {1}


def test_no_edit_is_written_when_its_measurement_would_pass_the_cap(parcels, cli, server):
    parcels.write({"skillkeeper.toml": config_for(server, "[budget]\nusd = 0.02\n", ", max_tokens = 100")})

    reason = cli("evolve", "--json").skill["reason"]
    assert "could exceed the cap of $0.02 a run. It needs about $" in reason
    assert without_shortfall(reason).endswith("the cap of $0.02 a run.")
    assert asked(server, "agent", "teacher") == []


def test_the_monthly_cap_counts_earlier_runs(parcels, cli, server, tmp_path):
    spent = sum(role["usd"] for role in cli("eval", "--json").json["spend"].values())
    parcels.write({"skillkeeper.toml": config_for(server, f"[budget]\nmonthly_usd = {spent + 0.03}\n")})
    parcels.commit(parcel_files(body="Changed."))
    calls = len(server.requests)

    assert "the monthly cap" in cli("eval", "--json").skill["note"]
    assert len(server.requests) == calls


@pytest.mark.few_cases
def test_a_killed_run_resumes_without_paying_twice(parcels, cli, server, world):
    reviewing = threading.Event()

    def script(request):
        if "You review a change" in str(request):
            reviewing.set()
            child.wait()
        return world(request)

    server.script = script
    # The embedder takes seconds to load, so the child loads it only if the shared vectors lack one.
    start = (
        "from skillkeeper.cli.app import program; from skillkeeper.models.embeddings import Embedder; "
        "Embedder.warm_up = lambda *_: None; program()"
    )
    command = [sys.executable, "-c", start, "-C", parcels.path, "evolve"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as child:
        assert reviewing.wait(200)
        os.kill(child.pid, signal.SIGKILL)
    paid, server.script = len(server.requests), world

    assert cli("evolve", "--json").skill["ending"] == "proposed"
    assert server.requests[paid] == server.requests[paid - 1]
    assert not any("train-" in str(request) for request in server.requests[paid:])


def test_help_imports_nothing_heavy():
    script = "import sys, skillkeeper.cli.app; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pydantic", "pygit2", "litellm", "torch", "jinja2", "github"} & set(imported)


def test_a_top_level_key_under_a_table_is_told_where_it_goes(parcels, cli):
    parcels.write({"skillkeeper.toml": '[models]\nevolver = "skillopt"'})
    assert "`evolver` is under [models]. Move it above the first table." in cli("check").err


@pytest.mark.few_cases
def test_an_unreadable_skill_stops_neither_eval_nor_review(parcels, cli):
    parcels.commit({"skills/broken/SKILL.md": "No front matter."})

    scored = cli("eval", "--json").json["skills"]
    reviewed = cli("review", "HEAD~1", "--keyless", "--json")

    assert [(each["name"], each["rollouts"]) for each in scored] == [("broken", 0), ("parcels", 10)]
    assert (reviewed.status, reviewed.skill["path"], reviewed.skill["errors"]) == (1, "skills/broken", 1)
