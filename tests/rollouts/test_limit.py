"""`concurrency` limits the rollouts that are open at once, however many skills are at work."""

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


def test_with_a_concurrency_of_one_no_rollout_starts_before_the_last_has_ended(server, tmp_path):
    server.script = lambda sent: "Done." if sent["messages"][2:] else Call("shell", {"command": "sleep .05"})
    student = {"name": "openai/student", "api_base": server.url, "actions": "native"}
    config = Config.model_validate({"models": {"student": student, "concurrency": 1}})
    shared = Runner(config, Models(config.models, Budget(config.budget)), tmp_path, lambda: None)

    def roll_out(name):
        case = Case(name, f"Go, {name}.", (Assertion("contains", "Done"),))
        return shared.for_skill(Environment).run([Job(no_skill(name), case)])

    in_parallel(roll_out, "abc", 3)

    assert [len(each["messages"]) for each in server.requests] == [2, 4] * 3
