import json
import os
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from skillkeeper.config import BudgetConfig, Config, ModelSpec
from skillkeeper.errors import BudgetError, OutsideError, ReplyError, UsageError
from skillkeeper.models.budget import Budget, Usage
from skillkeeper.models.call_cost import cli_usage
from skillkeeper.models.cli_endpoint import expected_run
from skillkeeper.models.client import Models
from skillkeeper.parallel import in_parallel
from skillkeeper.processes.agent_clis.cli import command_name
from skillkeeper.processes.agent_clis.codex_home import codex_home
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.runner import Runner
from skillkeeper.rollouts.trajectory import Step, Trajectory, answer_step
from skillkeeper.skills.cases import Assertion, Case
from skillkeeper.skills.skill import no_skill
from support.fake_clis import FakeCli, claude_result, said_by

LOADED = said_by("user", "<command-message><command-name>/candidate:parcels</command-name>", isReplay=True)
JOB = Job(no_skill("parcels"), Case("1", "Weigh it.", (Assertion("equals", "7 kg"),)))


@pytest.fixture(autouse=True)
def fake(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{tmp_path / 'fake'}:{os.defpath}")
    for name in ("HOME", "CODEX_HOME", "CLAUDE_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.delenv("CLAUDE_CODE_OAUTH_TOKEN", raising=False)
    return FakeCli(tmp_path / "fake")


@pytest.fixture
def start(tmp_path):
    def started(spec="claude-code/haiku", **tables):
        config = Config.model_validate({"models": {"student": spec, "teacher": spec}, **tables})
        models = Models(config.models, Budget(config.budget))
        return models, Runner(config, models, tmp_path / "repository")

    return started


def say(models, text="Hello."):
    return models.chat("teacher", [{"role": "user", "content": text}]).text


@pytest.mark.parametrize(
    ("api_base", "passed"),
    [(None, "CLAUDE_CODE_OAUTH_TOKEN=secret"), ("http://127.0.0.1/v1", "ANTHROPIC_API_KEY=secret")],
)
def test_a_key_goes_only_to_an_endpoint_and_a_login_never_does(fake, start, monkeypatch, api_base, passed):
    for name in ("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "GITHUB_TOKEN", "ANTHROPIC_BASE_URL"):
        monkeypatch.setenv(name, "secret")
    fake.will(claude_result("Hi."))

    assert say(start({"name": "claude-code", "api_base": api_base})[0], "/clear") == "Hi."
    assert [line for line in fake.noted("env").splitlines() if line.endswith("=secret")] == [passed]
    assert "--model" not in fake.noted("arguments")
    assert "\n--tools\n\n" in fake.noted("arguments")
    assert not json.loads(fake.noted("stdin"))["message"]["content"].startswith("/")


def test_a_rollout_is_one_call_and_is_cached_until_the_cli_changes(fake, start):
    for version, launches in (("1", 1), ("1", 1), ("2", 2)):
        fake.will(LOADED, claude_result("7 kg"), version=version)
        models, runner = start()
        assert runner.run([JOB])[0].grade.passed
        assert fake.launches == launches
    assert "\n--model\nhaiku\n" in fake.noted("arguments")
    assert str(models.budget.total) == "1,050 tokens, 1 agent CLI call"


@pytest.mark.parametrize(
    ("events", "then", "told", "calls"),
    [
        ([claude_result("7 kg")], "", "did not load the skill", 1),
        ([], "echo 'unknown option' >&2; exit 1", "unknown option", 2),
        ([{"type": "assistant"}], "", "cannot be read", 2),
        ([LOADED], "sleep 9", "took no step", 2),
        ([LOADED, claude_result(" ")], "", "empty answer", 2),
        ([LOADED, claude_result("7 kg", stop_reason="max_tokens")], "", "max_tokens", 2),
        ([LOADED, claude_result("No.", stop_reason="refusal")], "", "refused", 2),
        ([LOADED, claude_result("Prompt is too long", is_error=True)], "", "out of context", 1),
    ],
)
def test_a_run_that_says_nothing_of_the_skill_is_unscored_and_counted(fake, start, events, then, told, calls):
    fake.will(*events, then=then)
    models, runner = start(agent={"timeout_s": 0.3} if "sleep" in then else {})
    [rollout] = runner.run([JOB])
    assert rollout.grade.score is None
    assert told in rollout.grade.unmet[0]
    assert models.budget.total.calls == calls


@pytest.mark.parametrize(
    ("error", "resets", "kind", "told", "launches"),
    [
        ("authentication_failed", {}, UsageError, "not logged in.*claude auth login", 1),
        ("model_not_found", {}, UsageError, "cannot be used", 1),
        ("rate_limit", {"resetsAt": 1}, OutsideError, "usage limit", 1),
        ("rate_limit", {}, ReplyError, "rate-limited", 2),
    ],
)
def test_failures_are_named_and_a_lasting_one_ends_the_launches(
    fake, start, error, resets, kind, told, launches
):
    limit = {"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", **resets}}
    fake.will(limit, said_by("assistant", [], error=error), claude_result("No.", is_error=True))
    models, _ = start()
    for _ in range(2):
        with pytest.raises(kind, match=told):
            say(models)
    assert fake.launches == launches


def test_parallel_calls_stop_at_the_cap(fake, start):
    fake.will(claude_result("Hi."))
    models, _ = start(budget={"calls": 3})
    with pytest.raises(BudgetError, match=r"cap of 3 calls.* Raise `calls`"):
        in_parallel(lambda number: say(models, str(number)), range(8), 8)
    assert fake.launches == 3


def test_what_claude_code_pays_with_a_key_counts_as_dollars(fake, start):
    fake.will({"type": "system", "apiKeySource": "ANTHROPIC_API_KEY"}, claude_result("Hi."))
    models, _ = start()
    say(models)
    assert models.budget.total.usd == 0.25


def test_the_default_caps_cover_one_skills_turn_and_leave_other_models_alone():
    spec, budget = ModelSpec(name="codex"), Budget(BudgetConfig())
    turn = Usage().plus(expected_run(spec), 130).plus(cli_usage(spec, 10_000, 1000), 150)
    assert budget.covers(turn)
    assert not budget.covers(turn.plus(turn))
    assert budget.covers(Usage(calls=10_000))


def test_a_sandbox_that_shows_what_is_outside_fails_the_probe(fake, start):
    fake.will(claude_result("Shell command failed: test -e outside || expr 6000 + 283"))
    with pytest.raises(UsageError, match="sandbox of `claude` does not work"):
        start()[1].probe([JOB.case])


def test_codex_gets_a_home_of_its_own_and_a_login_replaced_there_is_kept(fake, start, tmp_path):
    with pytest.raises(UsageError, match=r"not logged in.*codex login"):
        say(start("codex")[0])
    (tmp_path / "auth.json").write_text("old")
    fake.will(then='echo new > next; mv next "$CODEX_HOME/auth.json"')

    with pytest.raises(ReplyError):
        say(start("codex")[0])

    assert (tmp_path / "auth.json").read_text() == "new\n"
    assert (tmp_path / "auth.json").stat().st_mode & 0o077 == 0
    assert f"HOME={tmp_path}\n" not in fake.noted("env")
    assert tomllib.loads(fake.noted("config"))["features"]["shell_tool"] is False


@given(st.text(st.characters(codec="utf-8")))
def test_any_text_stays_text_in_codexs_config_and_in_a_command(tmp_path_factory, text):
    config = {"a": {text: [text, True]}}
    with codex_home(tmp_path_factory.getbasetemp() / "codex", config, logged_in=False) as home:
        assert tomllib.loads((home / "config.toml").read_bytes().decode()) == config
    assert command_name(text).replace("-", "a").replace("_", "a").isalnum()


def test_the_teacher_takes_over_no_later_than_a_tool_that_it_lacks(start):
    steps = [Step(tool=tool, arguments={}) for tool in ("shell", "Edit", "shell")]
    trajectory = Trajectory(steps=(*steps, answer_step("")), ending="answered")
    assert [start(spec)[1].restorable(trajectory) for spec in ("claude-code", "openai/any")] == [1, 4]


def test_scripts_may_be_edited_for_a_cli_but_not_for_the_owners_command():
    models = {"student": "codex/any"}
    assert Config.model_validate({"models": models}).may_edit_scripts
    assert not Config.model_validate({"models": models, "agent": {"command": ["a"]}}).may_edit_scripts


@pytest.mark.parametrize("more", [{"temperature": 0}, {"actions": "native"}, {"name": "codex/--trust"}])
def test_what_a_cli_cannot_take_is_refused(more):
    with pytest.raises(ValidationError):
        ModelSpec(**{"name": "codex", **more})


def test_a_missing_cli_is_named(start, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UsageError, match=r"needs `claude`.*npm install"):
        start()[0].probe("teacher")
