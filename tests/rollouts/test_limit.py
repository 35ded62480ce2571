"""`concurrency` limits the rollouts that are open at once, however many skills and students are at work."""

from itertools import accumulate

from skillkeeper.config import Config
from skillkeeper.environments.environment import Environment
from skillkeeper.models.budget import Budget
from skillkeeper.models.client import Models
from skillkeeper.parallel import in_parallel
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.runner import Runner
from skillkeeper.skills.cases import Assertion, Case
from skillkeeper.skills.skill import no_skill
from support.server import Call


def roll_out_side_by_side(server, root, **agent):
    student = {"name": "openai/student", "api_base": server.url, "actions": "native"}
    config = Config.model_validate({"models": {"student": student, "concurrency": 1}, "agent": agent})
    models = Models(config.models, Budget(config.budget))

    def roll_out(name):
        runner = Runner(config, models.serving(config.models), root).for_skill(Environment)
        return runner.run([Job(no_skill(name), Case(name, f"Go, {name}.", (Assertion("contains", "Done"),)))])

    assert [rollout.grade.score for [rollout] in in_parallel(roll_out, "abcd", 4)] == [1] * 4


def test_sandboxed_rollouts_may_be_twice_as_many_as_the_calls(server, tmp_path):
    server.script = lambda sent: "Done." if sent["messages"][2:] else Call("shell", {"command": "sleep .1"})

    roll_out_side_by_side(server, tmp_path)

    assert max(accumulate(-1 if sent["messages"][2:] else 1 for sent in server.requests)) == 2


def test_with_a_concurrency_of_one_agent_commands_never_overlap(server, tmp_path):
    script = "echo start >> log; sleep .05; echo end >> log; echo Done"

    roll_out_side_by_side(server, tmp_path, command=["sh", "-c", script])

    assert (tmp_path / "log").read_text().split() == ["start", "end"] * 4
