"""The tools of MCP servers, under the names by which a model calls them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from fnmatch import fnmatchcase

from skillkeeper.errors import UsageError
from skillkeeper.models.chat import JsonSchema
from skillkeeper.processes.mcp_server import McpServer, ToolSpec
from skillkeeper.records import digest
from skillkeeper.rollouts.tools import TOOLS
from skillkeeper.templates import quoted, shortened

# OpenAI takes 128 functions, each named in at most 64 letters, digits, dashes and underscores.
MAX_OFFERED = 128 - len(TOOLS)
MAX_NAME = 64
MAX_PURPOSE_CHARACTERS = 2000


@dataclass(frozen=True)
class McpTool:
    server: McpServer
    spec: ToolSpec

    @property
    def name(self) -> str:
        """As Claude Code names it, so that a skill which mentions the tool works unchanged."""
        name = re.sub(r"[^A-Za-z0-9_-]", "_", f"mcp__{self.server.name}__{self.spec.name}")
        return name if len(name) <= MAX_NAME else f"{name[: MAX_NAME - 7]}_{digest(name)[:6]}"

    @property
    def purpose(self) -> str:
        return shortened(self.spec.description.strip(), MAX_PURPOSE_CHARACTERS)

    @property
    def parameters(self) -> JsonSchema:
        return {"type": "object", "properties": {}, **self.spec.schema}

    @property
    def is_safe_to_repeat(self) -> bool:
        """Only on the owner's word. A server's `readOnlyHint` is a claim that nobody has checked."""
        return self.spec.name in self.server.config.safe_to_repeat


def offered_by(servers: Iterable[McpServer]) -> dict[str, McpTool]:
    offered: dict[str, McpTool] = {}
    for tool in (tool for server in servers for tool in _chosen_from(server)):
        if (first := offered.setdefault(tool.name, tool)) is not tool:
            raise UsageError(
                f"The MCP tools {quoted(first.spec.name)} of `{first.server.name}` and "
                f"{quoted(tool.spec.name)} of `{tool.server.name}` would both be called `{tool.name}`.",
                f"Leave one out of `tools`, or rename a server, under {tool.server.table}.",
            )
    if len(offered) > MAX_OFFERED:
        raise UsageError(
            f"The MCP servers offer {len(offered)} tools, and a model can be given {MAX_OFFERED}.",
            "Under `tools`, name those that your skills use.",
        )
    return offered


def _chosen_from(server: McpServer) -> list[McpTool]:
    with ExitStack() as stack:
        specs = sorted(server.connect(stack).tools(), key=lambda spec: spec.name)
    _refuse_unknown_names(server, [spec.name for spec in specs])
    return [McpTool(server, spec) for spec in specs if server.config.offers(spec.name)]


def _refuse_unknown_names(server: McpServer, names: Sequence[str]) -> None:
    unknown = [each for each in server.config.tools if not any(fnmatchcase(name, each) for name in names)]
    unknown += [each for each in server.config.safe_to_repeat if each not in names]
    if unknown:
        raise UsageError(
            f"The MCP server `{server.name}` has no tool `{unknown[0]}`; it has {quoted(names[:40])}.",
            f"Correct the name under {server.table}.",
        )
