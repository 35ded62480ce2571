"""The judge is paid only where its ruling can matter, and sees the files as the agent left them."""

from dataclasses import replace

import pytest

from skillkeeper.config import Config
from skillkeeper.environments.environment import Environment
from skillkeeper.models.budget import Budget
from skillkeeper.models.client import Models
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.outside_agent import OutsideAgent
from skillkeeper.rollouts.runner import Runner
from skillkeeper.skills.cases import Assertion, Case
from skillkeeper.skills.skill import no_skill
from support.server import text_of

JUDGED = Assertion("judged", "out.txt is polite.")
WRITES = r"""cd "$(sed 's/.*"workspace": "\([^"]*\)".*/\1/')"; echo "as left in $PWD" > out.txt; echo Done."""


@pytest.fixture
def start(server, tmp_path):
    server.script = lambda request: {"rulings": [{"number": 1, "evidence": "It is.", "holds": True}]}

    def started(script=WRITES):
        judge = {"name": "openai/judge", "api_base": server.url, "usd_per_million": [1, 1]}
        config = Config.model_validate(
            {"models": {"judge": judge}, "agent": {"command": ["sh", "-c", script]}}
        )
        runner = Runner(config, Models(config.models, Budget(config.budget)), tmp_path)
        return runner, OutsideAgent(config.agent, tmp_path)

    return started


def job(*assertions, repeat=""):
    return Job(no_skill("s"), Case("1", "Go.", (JUDGED, *assertions)), repeat)


@pytest.mark.parametrize("failing", [Assertion("contains", "absent"), Assertion("command", "false")])
def test_a_failure_by_code_settles_a_teachers_run_but_not_a_score(start, server, failing):
    runner, agent = start()

    assert (runner.run_as(agent, job(failing)).grade.failed, server.requests) == (True, [])
    assert (runner.run([job(failing)])[0].grade.score, len(server.requests)) == (0.5, 1)


def test_a_teachers_run_that_passes_by_code_must_still_pass_the_judge(start, server):
    runner, agent = start()
    server.script = lambda request: {"rulings": [{"number": 1, "evidence": "It is rude.", "holds": False}]}

    assert runner.run_as(agent, job(Assertion("command", "true"))).grade.failed


def test_a_command_that_cannot_run_costs_no_ruling(start, server):
    [rollout] = start()[0].run([job(Assertion("command", "no-such-program"))])

    assert (rollout.grade.loss, server.requests) == ("grader", [])


@pytest.mark.parametrize("more", ["", "; mkfifo pipe", "; ln -s out.txt link"])
def test_the_judge_sees_the_files_from_before_the_commands(start, server, more):
    spoils = Assertion("command", "grep -q left out.txt && echo spoilt > out.txt")

    assert start(WRITES + more)[0].run([job(spoils)])[0].grade.passed
    [shown] = map(text_of, server.requests)
    assert ("as left in /workspace\n" in shown, "spoilt" in shown) == (True, False)


def test_versions_that_run_alike_share_a_ruling_but_a_repeat_or_a_fresh_run_does_not(start, server):
    runner, _ = start()

    assert all(
        each.grade.passed for each in runner.run([replace(job(), skill=no_skill(name)) for name in "abcd"])
    )
    assert len(server.requests) == 1
    start(f"{WRITES}; echo more >> out.txt")[0].run([job()])
    assert len(server.requests) == 2
    runner.for_skill(Environment, fresh=True).run([job()])
    assert len(server.requests) == 3
    runner.run([job(repeat="again")])
    assert len(server.requests) == 4
