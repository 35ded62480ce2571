"""MCP servers in whole rollouts of the student and the teacher."""

import json
import sys
from types import SimpleNamespace

import pytest

from skillkeeper.config import Config
from skillkeeper.evolvers.pivot.teacher import Teacher
from skillkeeper.models.budget import Budget
from skillkeeper.models.shares import Shares
from skillkeeper.rollouts.job import Job
from skillkeeper.skills.cases import Assertion, Case
from skillkeeper.skills.skill import Skill
from skillkeeper.workshop import Workshop
from support import mcp_stockroom
from support.processes import survivors
from support.repos import skill_md
from support.server import Call, text_of
from support.world import config_for

SKILL = Skill("a", "a", {"SKILL.md": skill_md("a", "Add the saw, then count.").encode()})
CASE = Case("1", "Stock a saw.", (Assertion(kind="equals", value="1 in stock"),))


def following(*calls, answer=lambda results, request: results[-1]):
    def script(request):
        turns = request["messages"][1 if "tools" in request else 5 :]
        results = [
            turn["content"].removeprefix("Result:\n")
            for turn in turns
            if turn["role"] == "tool" or str(turn.get("content")).startswith("Result:")
        ]
        if len(results) == len(calls):
            return answer(results, request)
        name, arguments = calls[len(results)]
        tool = f"mcp__stock__{name}"
        return Call(tool, arguments) if "tools" in request else {"tool": tool, "arguments": arguments}

    return script


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "journal"


@pytest.fixture
def start(repo, server, journal):
    def new_run(actions="native", safe=()):
        command = json.dumps([sys.executable, mcp_stockroom.__file__, str(journal)])
        table = f'command = {command}\ntools = ["add", "count", "die"]\nsafe_to_repeat = {json.dumps(safe)}\n'
        config = config_for(server, f"[agent.mcp.stock]\n{table}", f', actions = "{actions}"')
        repo.commit({"skillkeeper.toml": f"{config}# {len(server.requests)}\n"})
        loaded = Config.load(repo.path)
        return Workshop.open(loaded, Shares(Budget(loaded.budget), None), repo.path)

    return new_run


@pytest.mark.parametrize("actions", ["native", "text"])
def test_parallel_rollouts_each_have_a_server_of_their_own(start, server, journal, actions):
    server.script = following(("add", {"tool": "saw"}), ("count", {}))

    rollouts = start(actions).runner.run([Job(SKILL, CASE, str(number)) for number in range(3)])

    assert [rollout.grade.score for rollout in rollouts] == [1, 1, 1]
    assert "Does add." in json.dumps(server.requests[0])
    assert "Does echo." not in json.dumps(server.requests[0])
    ids = [line.split()[1] for line in journal.read_text().splitlines() if line.startswith("started")]
    assert (len(ids), survivors(ids)) == (4, [])


def test_a_rollout_whose_server_dies_is_unscored(start, server):
    server.script = following(("die", {}))
    [rollout] = start().runner.run([Job(SKILL, CASE)])
    assert (rollout.grade.score, rollout.trajectory.ending) == (None, "outage")


@pytest.mark.parametrize(
    ("actions", "safe", "calls", "shown"),
    [
        ("native", [], ["add", "count"], ["1 in stock", "1 in stock"]),
        ("text", ["count"], ["add", "count", "count"], ["1 in stock", "0 in stock"]),
        ("native", ["add", "count"], ["add", "count", "add", "count"], ["1 in stock", "1 in stock"]),
    ],
)
def test_the_teachers_prefix_repeats_only_declared_calls(start, server, journal, actions, safe, calls, shown):
    seen = []

    def answer(results, request):
        seen[:] = results
        return "1 in stock" if "taking over" in text_of(request) else "none"

    server.script = following(("add", {"tool": "saw"}), ("count", {}), answer=answer)
    run = start(actions, safe)
    [failed] = run.runner.run([Job(SKILL, CASE)])
    evidence = SimpleNamespace(skill=SKILL, references={}, round_number=1)

    recovery = Teacher(run.config, run.models, run.runner).recover(
        evidence, CASE, failed, SimpleNamespace(step=2)
    )

    assert [step.action for step in recovery.passing_suffix] == ["answer: 1 in stock"]
    assert [line.split()[1] for line in journal.read_text().splitlines() if "called" in line] == calls
    assert seen == shown


def test_a_later_run_asks_the_server_again_but_not_the_model(start, server, journal):
    server.script = following(("add", {"tool": "saw"}))
    for _ in range(2):
        start().runner.run([Job(SKILL, CASE)])
    assert (journal.read_text().count("called add"), len(server.requests)) == (2, 2)


@pytest.mark.parametrize("command", ["eval", "evolve"])
def test_a_dead_server_is_found_before_any_spend(parcels, cli, server, command):
    parcels.commit(
        {"skillkeeper.toml": config_for(server, '[agent.mcp.stock]\ncommand = ["false"]\ntools = ["*"]')}
    )
    result = cli(command)
    assert (result.status, server.requests) == (3, [])
    assert "The MCP server `stock` failed" in result.out
