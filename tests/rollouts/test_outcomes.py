"""Completed, failed or lost: only the first two are scored or cached."""

import json
import os
import threading
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from skillkeeper.cache import Cache
from skillkeeper.config import Config
from skillkeeper.environments.environment import Environment
from skillkeeper.errors import ReplyError
from skillkeeper.evolvers.pivot.teacher import Teacher
from skillkeeper.models.budget import Budget
from skillkeeper.models.chat import Reply
from skillkeeper.models.client import Models
from skillkeeper.models.hosted import HostedBackend
from skillkeeper.parallel import in_parallel
from skillkeeper.processes import agent_command, child
from skillkeeper.processes.sandbox import room
from skillkeeper.rollouts import outside_agent
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.runner import Runner
from skillkeeper.skills.cases import Assertion, Case
from skillkeeper.skills.skill import no_skill
from skillkeeper.state.proposal import Deviation
from support.repos import skill_md
from support.server import Call, text_of

LENIENT = Job(no_skill("s"), Case("1", "Go.", (Assertion("contains", "wrong", negated=True),)))
ATIF = {
    "schema_version": "ATIF-v1.4",
    "steps": [{"source": "agent", "tool_calls": [{"function_name": "search", "arguments": {}}]}],
}


@pytest.fixture
def start(server, tmp_path):
    """Each call begins a new run, with the same cache."""

    def started(actions="native", **tables):
        model = {"api_base": server.url, "actions": actions, "usd_per_million": [1, 1]}
        roles = {role: {"name": f"openai/{role}", **model} for role in ("student", "teacher")}
        config = Config.model_validate({"models": roles, **tables})
        models = Models(config.models, Budget(config.budget))
        runner = Runner(config, models, tmp_path)
        return SimpleNamespace(runner=runner, teacher=Teacher(config, models, runner))

    return started


def once(run, job=LENIENT):
    return run.runner.run([job])[0]


def after(command, answer):
    return lambda request: answer if len(request["messages"]) > 2 else Call("shell", {"command": command})


def shell_agent(script, **more):
    return {"command": ["sh", "-c", f"echo >> launches; {script}"], **more}


def test_an_empty_reply_is_lost_with_its_steps_and_the_next_run_recovers(start, server):
    server.script = after("echo one", "")
    lost = once(start())
    assert (lost.outcome, lost.grade.loss, lost.trajectory.steps[0].observation) == ("lost", "empty", "one")
    server.script = after("echo one", "Fine.")
    assert once(start()).outcome == "completed"


def test_an_empty_answer_inside_a_whole_reply_is_not_replayed_for_ever(start, server):
    server.script = lambda request: {"tool": "answer", "text": " "}
    assert once(start("text")).grade.loss == "empty"
    server.script = lambda request: {"tool": "answer", "text": "Fine."}
    assert once(start("text")).grade.passed


@pytest.mark.parametrize(
    ("script", "loss", "steps"),
    [
        ("true", "empty", 0),
        (f"echo '{json.dumps(ATIF)}'", "empty", 1),
        (f"echo '{json.dumps(ATIF)[:-9]}'", "cut_off", 0),
        (f"echo '{json.dumps(ATIF)}'; exit 1", "crash", 1),
        ("sleep 50", "timeout", 0),
    ],
)
def test_an_agent_command_that_gives_no_answer_is_tried_twice_and_lost(start, tmp_path, script, loss, steps):
    lost = once(start(agent=shell_agent(script, timeout_s=0.3 if loss == "timeout" else 50)))
    assert (lost.grade.score, lost.grade.loss, len(lost.trajectory.steps)) == (None, loss, steps)
    assert (tmp_path / "launches").read_text() == "\n\n"


@pytest.mark.parametrize(
    "odd", ["\ud800", float("nan"), json.loads("[" * 400 + "]" * 400)], ids=["half", "nan", "deep"]
)
def test_odd_arguments_stop_nothing(start, server, odd):
    call = Call("shell", {"command": "echo a", "more": odd})
    server.script = lambda request: "Fine." if len(request["messages"]) > 2 else call
    job = Job(LENIENT.skill, Case("1", "Go.", (Assertion("regex", "echo a", target="trace"),)))
    assert [once(start(), job).grade.score for _ in range(2)] == [1, 1]


def test_an_agent_command_that_floods_its_output_is_stopped(start, monkeypatch, tmp_path):
    monkeypatch.setattr(child, "MAX_PRINTED_BYTES", 2000)
    for module in (agent_command, outside_agent):
        monkeypatch.setattr(module, "MAX_OUTPUT_BYTES", 1000)
    assert once(start(agent=shell_agent("seq 9999; sleep 9; touch ended"))).grade.loss == "cut_off"
    assert not (tmp_path / "ended").exists()


def test_a_crash_that_passes_costs_no_score(start):
    rollout = once(start(agent=shell_agent("test $(wc -l < launches) = 2 && echo Fine.")))
    assert rollout.grade.passed
    assert rollout.stumbled


def test_a_silent_agent_command_is_graded_where_only_its_files_count(start):
    writes = shell_agent("""touch "$(sed 's/.*"workspace": "\\([^"]*\\)".*/\\1/')/out" """)
    job = Job(LENIENT.skill, Case("1", "Go.", (Assertion("file_exists", path="out"),)))
    assert [once(start(agent=writes), each).grade.score for each in (job, LENIENT)] == [1, None]


def test_an_agent_commands_secrets_are_graded_but_not_kept(start, monkeypatch):
    monkeypatch.setenv("SERVICE_TOKEN", secret := "correct-horse-battery-staple")
    job = Job(LENIENT.skill, Case("1", "Go.", (Assertion("contains", "horse", negated=True),)))
    told = once(start(agent=shell_agent(f"echo {secret}")), job)
    crashed = once(start(agent=shell_agent(f"echo {'x ' * 143}{secret} >&2; exit 1")))
    assert (told.grade.score, told.trajectory.answer) == (0, "<SERVICE_TOKEN>")
    assert "correct" not in crashed.grade.unmet[0]


def test_an_agent_that_passes_the_size_limit_fails_by_itself(start, server, monkeypatch):
    monkeypatch.setattr(room, "MAX_WORKSPACE_BYTES", 1 << 20)
    server.script = after("head -c 2M /dev/zero > /tmp/log", "Fine.")
    failed = once(start())
    assert (failed.outcome, failed.trajectory.ending, failed.grade.score) == ("failed", "overfull", 0)


def test_nothing_that_came_of_a_full_disk_is_used_again(start, server, monkeypatch):
    real, is_full = os.statvfs, threading.Event()
    full = SimpleNamespace(f_bavail=0, f_frsize=4096, f_blocks=9, f_files=0)
    monkeypatch.setattr(os, "statvfs", lambda path: full if is_full.is_set() else real(path))
    server.script = lambda request: is_full.set() or "It went wrong."
    assert once(start()).grade.loss == "machine"
    is_full.clear()
    server.script = lambda request: "Fine."
    assert once(start()).grade.passed


def test_a_log_that_speaks_of_a_full_disk_is_only_a_log(start, server):
    server.script = after("echo No space left on device; false", "It went wrong.")
    assert once(start()).grade.score == 0


def test_a_rollout_is_as_old_as_its_oldest_reply_and_a_damaged_one_is_a_miss(start, monkeypatch):
    then = datetime.now(UTC) - timedelta(days=3)
    old = Reply(
        message={"role": "assistant", "content": "Fine."}, input_tokens=1, output_tokens=1, usd=0, at=then
    )
    monkeypatch.setattr(HostedBackend, "complete", lambda self, request: old)
    once(run := start())
    key = run.runner._cache_key(LENIENT, run.runner._key_of(run.runner._student))
    Cache("rollouts").put(key, b'{"trajectory": 1}')

    rebuilt = once(run := start())

    assert (rebuilt.grade.score, rebuilt.made_at, run.runner.has_made(LENIENT)) == (1, then, False)


def test_eval_says_what_came_from_the_cache_and_fresh_asks_again(repo, cli, server):
    cases = [{"id": "a", "prompt": "Go.", "assertions": [{"type": "contains", "value": "Fine"}]}]
    config = (
        f'[models]\nstudent = {{ name = "openai/s", api_base = "{server.url}", usd_per_million = [0, 0] }}'
    )
    repo.write(
        {"s/SKILL.md": skill_md("s"), "s/evals/evals.json": json.dumps(cases), "skillkeeper.toml": config}
    )
    server.script = lambda request: "Fine."
    assert "cache" not in cli("eval").out
    server.script = lambda request: "Worse."
    assert "1 of 1 case passed, score 100%, 1 run (1 from the cache, up to 1 minute old" in cli("eval").out

    fresh, later = cli("eval", "--fresh", "--json").skill, cli("eval", "--json").skill

    assert (fresh["score"], fresh["cached"], fresh["cases"][0]["cached"]) == (0, 0, False)
    assert (later["score"], later["cached"], later["oldest"]) == (0, 1, fresh["cases"][0]["made_at"])


@pytest.mark.parametrize("lost_part", ["continuation", "hint"])
def test_a_teacher_that_lost_something_is_not_unable(start, server, lost_part):
    def script(request):
        if "tools" not in request:
            return "No JSON."
        if request["model"] == "teacher" and lost_part == "continuation":
            return ""
        return after("false", "Still wrong.")(request)

    server.script, run = script, start(teacher={"attempts": 1})
    evidence = SimpleNamespace(skill=LENIENT.skill, references={}, round_number=1)
    failure = (evidence, LENIENT.case, once(run), Deviation(step=0, found_by="start"))
    with pytest.raises(ReplyError, match="could not be scored"):
        run.teacher.recover(*failure)

    def hinted(request):
        said = "Fine." if "observer: Look." in text_of(request) else "Still wrong."
        return after("false", said)(request) if "tools" in request else {"hint": "Look."}

    server.script = hinted
    assert start(teacher={"attempts": 1}).teacher.recover(*failure)
    assert server.requests[-1]["messages"][-1]["role"] == "tool"


def test_skills_run_side_by_side_each_in_its_own_environment(start, server):
    together, asked = threading.Barrier(2, timeout=30), []
    server.script = lambda request: f"Fine {together.wait()}."
    shared = start().runner

    def evaluate(name):
        own = shared.for_skill(lambda: asked.append(name) or Environment(key=name))
        own.run([Job(no_skill(name), LENIENT.case)])
        return own.rollouts

    assert (in_parallel(evaluate, "ab", 2), shared.rollouts, set(asked)) == ([1, 1], 0, {"a", "b"})
