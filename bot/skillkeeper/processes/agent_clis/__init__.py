"""Claude Code and Codex, run headless on the user's own login."""

from skillkeeper.config import ModelSpec
from skillkeeper.processes.agent_clis.claude import ClaudeCode
from skillkeeper.processes.agent_clis.cli import AgentCli
from skillkeeper.processes.agent_clis.codex import Codex


def cli_for(spec: ModelSpec) -> AgentCli:
    return Codex(spec) if spec.cli == "codex" else ClaudeCode(spec)
