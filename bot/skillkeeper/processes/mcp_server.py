"""An MCP server that the owner configured. It is the owner's code, and runs outside the sandbox."""

import json
import os
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skillkeeper.config import CONFIG_FILE
from skillkeeper.config.mcp import McpConfig
from skillkeeper.errors import UsageError
from skillkeeper.redaction import redacted
from skillkeeper.redaction.values import note_passed
from skillkeeper.templates import shortened

if TYPE_CHECKING:
    from skillkeeper.processes.mcp_connection import McpConnection

MAX_RESULT_CHARACTERS = 1_000_000
MAX_SHOWN_CHARACTERS = 16_000
# Shorter values may be settings, such as `1` or `debug`. `redacted` hides those that look like secrets.
_SHORTEST_HIDDEN = 8


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    schema: dict[str, Any]


@dataclass(frozen=True)
class ToolResult:
    text: str
    is_error: bool


@dataclass(frozen=True)
class McpServer:
    name: str
    config: McpConfig
    root: Path

    @property
    def table(self) -> str:
        return f"[agent.mcp.{self.name}] in {CONFIG_FILE}"

    def connect(self, stack: ExitStack) -> "McpConnection":
        """A process, or an HTTP session, of its own, which ends when `stack` closes."""
        from skillkeeper.processes.mcp_connection import McpConnection

        if self.config.token_env and not os.environ.get(self.config.token_env):
            raise UsageError(
                f"The MCP server `{self.name}` needs {self.config.token_env}, which is not set.",
                f"Set it, or correct `token_env` under {self.table}.",
            )
        note_passed(name for name in (*self.config.env, self.config.token_env) if name)
        return McpConnection(self, stack)

    def result(self, text: str, is_error: bool) -> ToolResult:
        if len(text) > MAX_RESULT_CHARACTERS:
            return ToolResult(f"[{len(text)} characters, too many to show: ask for less]", is_error=True)
        return ToolResult(self.shown(text), is_error)

    def shown(self, text: str) -> str:
        """Fit for a model and the ledger. It is cut last, or half a secret would get through."""
        for value, name in self._given():
            for spelling in (value, json.dumps(value)[1:-1]):
                text = text.replace(spelling, f"<{name}>")
        return shortened(redacted(text), MAX_SHOWN_CHARACTERS)

    def _given(self) -> list[tuple[str, str]]:
        """Longest first, since one value can hold another."""
        values = {
            os.environ.get(name, ""): name for name in (*self.config.env, self.config.token_env) if name
        }
        hidden = [(value, name) for value, name in values.items() if len(value) >= _SHORTEST_HIDDEN]
        return sorted(hidden, key=lambda pair: -len(pair[0]))
