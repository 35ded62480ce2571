"""A rollout by a real agent CLI that needs its skill's environment. `in_namespace` runs it."""

import os
import sys

from skillkeeper.config import Config
from skillkeeper.environments.provider import Environments
from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import WorkingSnapshot
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.runner import Runner
from skillkeeper.skills.cases import Assertion, Case
from skillkeeper.skills.discovery import discover
from support.agent_clis import Machine
from support.registry import Registry
from support.repos import Repo, skill_md

FILES = {
    "skills/main/SKILL.md": skill_md(
        "main", "`pip install scales`, then ${CLAUDE_SKILL_DIR}/../other/run.sh"
    ),
    "skills/main/evals/evals.json": "{}",
    "skills/other/SKILL.md": skill_md("other"),
    "skills/other/run.sh": "echo sibling",
    "scripts/run.sh": "echo plugin",
}
COMMAND = (
    "weigh; python -c 'import scales; scales.main()'; cd $CLAUDE_PLUGIN_ROOT; sh scripts/run.sh; "
    "sh skills/main/../other/run.sh; ls skills/main; touch scripts/new 2> /dev/null || echo read-only"
)
PRINTED = ["12", "12", "plugin", "sibling", "SKILL.md", "read-only"]


def stock(registry):
    registry.wheel("scales", "1.0", {"scales.py": "def main(): print(12)"}, scripts={"weigh": "scales:main"})


if __name__ == "__main__":
    machine = Machine(sys.argv[1]).start()
    stock(registry := Registry())
    os.environ.update(registry.env)
    Repo(machine.repository).write(FILES)
    folder = discover(WorkingSnapshot(Repository(machine.repository)))[0]
    config = Config.model_validate({"models": {"student": sys.argv[1]}})
    environment = Environments(config, print).of(folder)
    runner = Runner(config, machine.models, machine.repository, lambda: environment)
    machine.replies[:] = [machine.shell(COMMAND), "done"]
    [rollout] = runner.run([Job(folder.load(), Case("1", "Weigh it.", (Assertion("equals", "done"),)))])
    assert rollout.trajectory.steps[0].observation.split()[: len(PRINTED)] == PRINTED, rollout
    assert "/repository/skills/main/../other/run.sh" in machine.sent
