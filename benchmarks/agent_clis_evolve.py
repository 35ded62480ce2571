"""`evolve` with one agent CLI in every role, on a made-up subscription. Run it through agent_clis.py."""

import json
import re
import subprocess
import sys

from skillkeeper.agent_logs.events import text_of
from support.agent_clis import Machine
from support.agent_trials import log_in
from support.repos import Repo
from support.world import RULE, STAGES, World, parcel_files

_TURN = re.compile(r"(?ms)^(`{3,})(user|assistant)\n(.*?)\n\1$")
_SKILL = re.compile(r"(?:Base directory for this skill: |<path>)(/\S+/skills/parcels)")


class Provider:
    """The test world's models, behind either CLI's requests."""

    def __init__(self, machine):
        self.machine, self.world = machine, World()

    def __call__(self, request):
        messages = request.get("messages") or request["input"]
        parts = [*request.get("system", ()), *(part for each in messages for part in _parts(each))]
        texts = [part["text"] for part in parts if "text" in part]
        if folder := _SKILL.search("\n".join(texts)):
            return self.student(folder[1], RULE in "\n".join(texts), _results(messages, parts))
        system = next((text for text in texts if text.startswith(tuple(STAGES))), "")
        turns = [{"role": role, "content": text} for _, role, text in _TURN.findall("\n".join(texts[::-1]))]
        return self.world({"model": "teacher", "messages": [{"role": "system", "content": system}, *turns]})

    def student(self, folder, knows, results):
        if not results:
            return self.machine.shell("cat parcel.txt")
        if len(results) == 1:
            flag = " --grams" * (knows and results[0].startswith("grams"))
            return self.machine.shell(f"sh {folder}/scripts/total.sh parcel.txt{flag}")
        return f"{results[-1].split()[0]} kg"


def _parts(message):
    content = message.get("content") or []
    return [{"text": content}] if isinstance(content, str) else content


def _results(messages, parts):
    claudes = [text_of(part["content"]) for part in parts if part.get("type") == "tool_result"]
    return claudes or [
        json.loads(each["output"][-1]["text"])["output"] for each in messages if "output" in each
    ]


def evolve(repo):
    command = [sys.executable, "-m", "skillkeeper", "-C", str(repo.path), "evolve", "--json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)["skills"][0]


def main(cli):
    machine = Machine(cli)
    machine.server.script = Provider(machine)
    log_in(machine)
    config = (
        f'experience.starter = false\ndraft.enabled = false\n[models]\nstudent = "{cli}"\nteacher = "{cli}"\n'
    )
    repo = Repo(machine.repository)
    repo.commit({**parcel_files(), "skillkeeper.toml": config})

    skill = evolve(repo)
    assert skill["ending"] == "proposed", skill
    [branch] = repo.git("for-each-ref", "--format=%(refname)", "refs/heads/skillkeeper/skill").split()
    assert RULE in repo.git("show", f"{branch}:skills/parcels/SKILL.md")
    requests = len(machine.server.requests)
    evolve(repo)
    assert len(machine.server.requests) == requests, "a run with nothing changed called the model"
    print(f"proposed in {skill['rounds'][0]['usage']['cli_calls']} calls; a second run made none")


if __name__ == "__main__":
    main(sys.argv[1])
