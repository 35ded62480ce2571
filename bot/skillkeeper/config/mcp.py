"""`[agent.mcp.<name>]`: a server whose tools the built-in agent may call."""

from fnmatch import fnmatchcase
from typing import Annotated, Self

from pydantic import Field, PositiveFloat, model_validator

from skillkeeper.config.section import Section

ServerName = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,32}$")]


class McpConfig(Section):
    command: tuple[str, ...] | None = Field(default=None, min_length=1)
    """A server that speaks on stdin and stdout, started in the repository's root."""
    env: tuple[str, ...] = ()
    """Names of further environment variables that the command may read."""
    url: str | None = Field(default=None, pattern=r"^https?://[^/\s]")
    """A Streamable HTTP server, in place of a command."""
    token_env: str | None = None
    """The environment variable that holds the URL's bearer token."""
    tools: tuple[str, ...] = Field(min_length=1)
    """The tools that are offered, as names or globs."""
    safe_to_repeat: tuple[str, ...] = ()
    """Exact names of tools that are safe to call again when the teacher replays a failed case's steps."""
    timeout_s: PositiveFloat = 60
    """Seconds that starting, or one call, may take."""

    def offers(self, tool: str) -> bool:
        return any(fnmatchcase(tool, pattern) for pattern in self.tools)

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("give either `command` or `url`")
        if self.env if self.url else self.token_env:
            raise ValueError("`env` goes with `command`, and `token_env` with `url`")
        if unoffered := [tool for tool in self.safe_to_repeat if not self.offers(tool)]:
            raise ValueError(f"`{unoffered[0]}` is in `safe_to_repeat` but not in `tools`")
        return self
