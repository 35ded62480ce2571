"""`[agent]`: who follows the skill, and with which tools."""

from pydantic import Field, PositiveFloat, PositiveInt

from skillkeeper.config.mcp import McpConfig, ServerName
from skillkeeper.config.section import Section


class AgentConfig(Section):
    command: tuple[str, ...] | None = Field(default=None, min_length=1)
    """Your own agent, such as `["python", "run_agent.py"]`, in place of the built-in one. Not sandboxed."""
    env: tuple[str, ...] = ()
    """Names of further environment variables that the command may read."""
    timeout_s: PositiveFloat = 600
    """Seconds that the command may take on one case."""
    max_steps: PositiveInt = 20
    """The most steps that the built-in agent may take on one case."""
    mcp: dict[ServerName, McpConfig] = Field(default_factory=dict)
    """MCP servers whose tools the built-in agent and the teacher may call, by name."""
