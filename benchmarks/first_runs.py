"""Runs on a repository of 40 skills with no evals, with the config that `init` writes.

The models are scripted, behind Anthropic's protocol, and billed at their list prices with no cache discount.
Usage: python benchmarks/first_runs.py [RUNS]
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.repos import GIT_ENV, Repo, skill_md
from support.server import Call, LoopbackServer
from support.world import BODY, SCRIPT, World

SKILLS = 40
MEDIAN_LINES = 130
PROSE = "- Keep the manifest beside the parcel until it is collected.\n"
GATE_DECISIONS = ("proposed", "no_gain", "breaks")


class Anthropic(LoopbackServer):
    def __init__(self, script):
        super().__init__()
        self.script = script

    def respond(self, path, body):
        request = json.loads(body)
        reply = self.script({**request, "messages": list(_chat_messages(request))})
        content = [{"type": "text", "text": reply if isinstance(reply, str) else None}]
        if isinstance(reply, Call):
            call = {
                "type": "tool_use",
                "id": f"call{len(body)}",
                "name": reply.tool,
                "input": reply.arguments,
            }
            content = [{"type": "text", "text": reply.thought or "Next."}, call]
        elif isinstance(reply, dict):
            content = [{"type": "text", "text": json.dumps(reply)}]
        usage = {"input_tokens": len(body) // 4, "output_tokens": len(json.dumps(content)) // 4}
        message = {"id": "scripted", "type": "message", "role": "assistant", "model": request["model"]}
        message |= {"content": content, "stop_reason": "end_turn", "usage": usage}
        return 200, {"Content-Type": "application/json"}, json.dumps(message).encode()


def _chat_messages(request):
    for message in ({"role": "system", "content": request.get("system", [])}, *request["messages"]):
        for block in message["content"]:
            if block["type"] == "text":
                yield {"role": message["role"], "content": block["text"]}
            elif block["type"] == "tool_result":
                result = block["content"]
                yield {"role": "tool", "content": result if isinstance(result, str) else result[0]["text"]}


def skills():
    """Their lengths are log-normal, as real ones are."""
    chance = random.Random(0)
    for name in (f"parcels-{number:02}" for number in range(SKILLS)):
        lines = min(int(MEDIAN_LINES * chance.lognormvariate(0, 0.7)), 900)
        yield f"skills/{name}/SKILL.md", skill_md(name, f"{BODY}\n## Notes\n\n{PROSE * lines}")
        yield f"skills/{name}/scripts/total.sh", SCRIPT


def main(runs):
    world = World()
    world.words_vary = True
    server = Anthropic(lambda request: world(request | {"model": "teacher" * ("sonnet" in request["model"])}))
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo(Path(folder, "repo"))
        repo.commit(dict(skills()))
        env = {name: value for name, value in os.environ.items() if name.startswith(("PATH", "HOME", "HF_"))}
        env |= GIT_ENV | {"ANTHROPIC_API_BASE": server.site, "ANTHROPIC_API_KEY": "scripted"}

        def skillkeeper(*arguments, run=0):
            command = [sys.executable, "-m", "skillkeeper", "-C", str(repo.path), *arguments, "--json"]
            fresh = {"SKILLKEEPER_CACHE": f"{folder}/cache-{run}"}
            return json.loads(subprocess.run(command, env=env | fresh, capture_output=True).stdout)

        print("init:", skillkeeper("init")["coverage"])
        for run in range(1, runs + 1):
            told = skillkeeper("evolve", run=run)
            new = [each for each in told["skills"] if not each["unchanged"]]
            decided = [each["name"] for each in new if each["ending"] in GATE_DECISIONS]
            usd = sum(role["usd"] for role in told["spend"].values())
            print(
                f"run {run}: ${usd:.2f}; {dict(Counter(each['ending'] for each in new))}; decided {decided}"
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 3)
