"""Launching the owner's own agent."""

import json
import os
from pathlib import Path

from skillkeeper.config import CONFIG_FILE, AgentConfig
from skillkeeper.errors import UsageError
from skillkeeper.processes.child import Finished, run_child
from skillkeeper.processes.sandbox import Sandbox
from skillkeeper.processes.sandbox.links import link_beside
from skillkeeper.processes.sandbox.room import EXHAUSTED

MAX_OUTPUT_BYTES = 32 << 20
_ALWAYS_PASSED = ("PATH", "HOME", "USER", "LANG", "LC_ALL", "TZ", "TMPDIR", "VIRTUAL_ENV")


def run_agent_command(config: AgentConfig, root: Path, prompt: str, sandbox: Sandbox) -> Finished:
    """The skill's packages are offered and not imposed: the agent has its own, and runs in no sandbox."""
    assert config.command
    job = {"prompt": prompt, "skill_dir": str(sandbox.skill), "workspace": str(sandbox.workspace)}
    env = link_beside(sandbox.workspace, sandbox.mounts, os.environ.get("PATH", os.defpath)).env
    try:
        return run_child(
            config.command,
            cwd=root,
            env={name: os.environ[name] for name in (*_ALWAYS_PASSED, *config.env) if name in os.environ},
            stdin=json.dumps({**job, "env": env}),
            timeout_s=config.timeout_s,
            max_bytes=MAX_OUTPUT_BYTES,
            stop_when=sandbox.room.must_stop,
        )
    except OSError as error:
        if error.errno in EXHAUSTED:
            raise
        raise UsageError(
            f"The agent command `{config.command[0]}` cannot start: {error.strerror}.",
            f"Correct `command` under [agent] in {CONFIG_FILE}.",
        ) from error
