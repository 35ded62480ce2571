"""The real agent CLIs, with an empty environment and home, in a network namespace that has only loopback."""

import fcntl
import json
import os
import shlex
import shutil
import socket
import struct
import subprocess
import sys
from pathlib import Path

from skillkeeper.config import Config
from skillkeeper.models.budget import Budget
from skillkeeper.models.client import Models
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.runner import Runner
from skillkeeper.skills.cases import Assertion, Case
from skillkeeper.skills.skill import Skill, write_files
from support.repos import skill_md
from support.server import Call
from support.streaming import StreamingServer

ROOT = Path(__file__).parents[2]
PROGRAMS = {"claude-code": "claude", "codex": "codex"}
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def installed():
    """Never from PATH: what is there is the developer's own, and logged in."""
    folder = Path(os.environ.get("SKILLKEEPER_TEST_CLIS") or ROOT / ".tools/node_modules/.bin").absolute()
    return folder if all((folder / name).exists() for name in PROGRAMS.values()) else None


def in_namespace(folder, *arguments, **more_env):
    """Runs Python there. What it starts must call `Machine`, which brings loopback up."""
    env = {
        "PATH": f"{folder / 'bin'}:/usr/bin:/bin",
        "HOME": str(folder / "home"),
        "PYTHONPATH": f"{ROOT / 'tests'}:{ROOT / 'benchmarks'}",
        "SKILLKEEPER_CACHE": str(folder / "cache"),
        "SKILLKEEPER_TEST_CLIS": str(installed()),
        **more_env,
    }
    (folder / "bin").mkdir()
    (folder / "bin/node").symlink_to(shutil.which("node"))
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.getuid() else [])]
    return subprocess.run([*unshare, sys.executable, *arguments], env=env, capture_output=True, text=True)


class Machine:
    """A user's machine, with one CLI and a provider whose replies are `self.replies`, in turn."""

    def __init__(self, cli):
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "not in a namespace of its own"
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
        self.cli, self.home = cli, Path.home()
        self.repository, self.replies = self.home.parent / "repository", []
        self.server = StreamingServer(
            lambda _: self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        )
        for folder in (self.home, self.repository):
            folder.mkdir()
        self.install()

    def install(self, *flags, **env):
        for program in PROGRAMS.values():
            words = ["env", *(f"{name}={value}" for name, value in env.items()), str(installed() / program)]
            launcher = self.home.parent / "bin" / program
            launcher.write_text(f'#!/bin/sh\nexec {shlex.join([*words, *flags])} "$@"\n')
            launcher.chmod(0o755)

    def put(self, folder, files):
        write_files(folder, {name: text.encode() for name, text in files.items()})

    def start(self, endpoint=True, **tables):
        spec = {"name": self.cli, **({"api_base": f"{self.server.site}/v1"} if endpoint else {})}
        config = Config.model_validate({"models": {"student": spec, "teacher": spec}, **tables})
        self.models = Models(config.models, Budget(config.budget))
        self.runner = Runner(config, self.models, self.repository)
        return self

    def roll_out(self, replies, document=None, files=None, assertions=None, repeat="", **case):
        self.replies[:] = replies
        text = document or skill_md("parcels", "THE-CANDIDATE\n")
        skill = Skill("parcels", "parcels", {"SKILL.md": text.encode(), "notes.md": b"THE-NOTES"})
        inputs = {name: content.encode() for name, content in (files or {}).items()}
        assertions = assertions or (Assertion("equals", "done"),)
        case = Case("1", case.pop("prompt", "Weigh it."), assertions, files=inputs, **case)
        return self.runner.run([Job(skill, case, repeat)])[0]

    def shell(self, command, unsandboxed=False):
        """The call by which this CLI's models run a command."""
        if self.cli == "claude-code":
            return Call("Bash", {"command": command, "dangerouslyDisableSandbox": unsandboxed})
        more = {"sandbox_permissions": "require_escalated", "justification": "To."} if unsandboxed else {}
        return Call("exec", f"text(await tools.exec_command({json.dumps({'cmd': command, **more})}))")

    def write(self, path, line):
        if self.cli == "claude-code":
            return Call("Write", {"file_path": str(path), "content": f"{line}\n"})
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{line}\n*** End Patch"
        return Call("exec", f"text(await tools.apply_patch({json.dumps(patch)}))")

    @property
    def sent(self):
        """All that the model was shown."""
        return json.dumps(self.server.requests)
