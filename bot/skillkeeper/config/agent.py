"""`[agent]`: who follows the skill, and with which tools."""

from pydantic import Field, PositiveFloat, PositiveInt

from skillkeeper.config.mcp import McpConfig, ServerName
from skillkeeper.config.section import Section


class AgentConfig(Section):
    command: tuple[str, ...] | None = Field(default=None, min_length=1)
    """Your own agent, in place of the built-in one."""
    env: tuple[str, ...] = ()
    """Names of further environment variables that the command may read."""
    timeout_s: PositiveFloat = 600
    """How long the command may take on one case."""
    max_steps: PositiveInt = 20
    """Steps that the built-in student may take."""
    mcp: dict[ServerName, McpConfig] = Field(default_factory=dict)
    """[MCP servers](tools.md#mcp-servers) for the built-in student and the teacher, by name."""
