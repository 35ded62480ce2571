"""Playing GitHub's part: a private repository on Gitea, whose workflows `act` runs."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from act_stage import replacements
from support.gitea import OWNER, Gitea
from support.repos import Repo
from support.server import LoopbackServer

SLUG = f"{OWNER}/skills"
ACTION = f"{OWNER}/skillkeeper@{'1' * 40}"
MERGE_REF = "refs/merges/pull"  # Gitea keeps refs/pull/ to itself, and makes no merge commits there


@dataclass
class Runner:
    gitea: Gitea
    repo: Repo
    stage: Path
    scratch: Path
    model_key: str
    logs: list = field(default_factory=list)

    def api(self, method, path, **body):
        return self.gitea.api(method, f"/repos/{SLUG}{path}", **body)

    def git(self, command, *arguments):
        url = self.gitea.url.replace("://", f"://{OWNER}:{self.gitea.token}@")
        return self.repo.git(command, "-q", f"{url}/{SLUG}.git", *arguments)

    def trigger(self, workflow, event, api=None, **payload):
        """Returns each job that ran, and whether it succeeded."""
        # act opens a socket towards a public address when it starts.
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "act must run with only loopback"
        folder = self.scratch / f"run-{len(self.logs)}"
        (folder / "artifacts").mkdir(parents=True)
        repository = {"full_name": SLUG, "default_branch": "main", "fork": False}
        (folder / "event.json").write_text(json.dumps({"repository": repository, **payload}))
        path = f"{self.scratch / 'bin'}:{os.environ['PATH']}"
        started = time.monotonic()
        file = f".github/workflows/{workflow}.yml"
        done = subprocess.run(
            ["act", event, "-W", file, *self._options(folder, file, api)],
            cwd=self.repo.path,
            env={"PATH": path, "HOME": str(folder), "LANG": "C.UTF-8"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.logs.append(done.stdout)
        (self.stage / f"{folder.name}.log").write_text(done.stdout)
        ended = re.findall(r"(?m)^\[[^/]+/([\w-]+) *\] \S+\s+Job (succeeded|failed)", done.stdout)
        print(f"{event}: {dict(ended)} in {time.monotonic() - started:.0f} s", flush=True)
        return {job: ending == "succeeded" for job, ending in ended}

    def _options(self, folder, file, api):
        env = {
            "GITHUB_SERVER_URL": self.gitea.url,
            "GITHUB_API_URL": api or f"{self.gitea.url}/api/v1",
            "GITHUB_WORKFLOW_REF": f"{SLUG}/{file}@refs/heads/main",
            "GITHUB_REPOSITORY": SLUG,
            "UV_CONFIG_FILE": self.stage / "uv.toml",
            "UV_CACHE_DIR": self.scratch / "uv",
            "UV_PYTHON_DOWNLOADS": "never",
            "HF_HUB_OFFLINE": 1,
            "STAGE": self.stage,
            "ARTIFACTS": folder / "artifacts",
            "CACHES": self.scratch / "caches",
            "MERGE_REF": MERGE_REF,
        }
        local = [*replacements(self.stage), f"{ACTION}={self.stage / 'actions/skillkeeper'}"]
        return [
            *("--eventpath", folder / "event.json", "--platform", "ubuntu-24.04=-self-hosted"),
            *("--action-offline-mode", "--no-cache-server", "--no-skip-checkout"),
            "--insecure-secrets",  # a masked log would hide a leak
            *("-s", f"GITHUB_TOKEN={self.gitea.token}", "-s", f"OPENAI_API_KEY={self.model_key}"),
            *(f"--env={name}={value}" for name, value in env.items()),
            *(f"--local-repository={each}" for each in local),
        ]


class Dispatches(LoopbackServer):
    """The API that `relay` calls, which Gitea has only with runners of its own. Everyone may write."""

    def __init__(self):
        super().__init__()
        self.started = []

    def respond(self, path, body):
        if path.endswith("/dispatches"):
            self.started.append((path.split("/")[-2], json.loads(body)["ref"]))
        return 200, {}, b'{"permission": "write"}'


def link_tools(folder):
    """uv and a bare Python, as a runner has them. This project's environment stays out of reach."""
    folder.mkdir()
    (folder / "uv").symlink_to(Path(sys.executable).with_name("uv"))
    (folder / "python3").symlink_to(Path(sys.executable).resolve())
