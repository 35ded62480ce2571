"""The tools that the built-in agent has in this repository."""

import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path

from skillkeeper.config import AgentConfig
from skillkeeper.errors import SkillkeeperError
from skillkeeper.processes.mcp_server import McpServer
from skillkeeper.processes.sandbox import Sandbox
from skillkeeper.rollouts.mcp_tools import McpTool, offered_by
from skillkeeper.rollouts.tools import perform
from skillkeeper.rollouts.trajectory import Step


class RolloutTools:
    """One rollout's tools. It connects to a server when it first calls it, and shares that with nobody."""

    def __init__(self, sandbox: Sandbox, mcp_tools: Mapping[str, McpTool], stack: ExitStack) -> None:
        self.sandbox = sandbox
        self.mcp_tools = mcp_tools
        self._connection = cache(partial(McpServer.connect, stack=stack))

    def perform(self, step: Step) -> Step:
        """The step, with what came of it."""
        tool = self.mcp_tools.get(step.tool)
        if tool is None:
            return perform(step, self.sandbox, also=[*self.mcp_tools])
        if step.status == "invalid":
            return step.model_copy(update={"observation": f"{step.tool} takes a JSON object of arguments."})
        result = self._connection(tool.server).call(tool.spec.name, step.arguments)
        said = result.text.rstrip()
        status = "error" if result.is_error else "ok" if said else "empty"
        return step.model_copy(update={"observation": said or "[no output]", "status": status})

    def restore(self, earlier: Step) -> Step:
        """Takes a step again, unless that could do something twice outside the workspace."""
        tool = self.mcp_tools.get(earlier.tool)
        return earlier if tool and not tool.is_safe_to_repeat else self.perform(earlier)


class Toolbox:
    def __init__(self, config: AgentConfig, root: Path) -> None:
        self._servers = [McpServer(name, server, root) for name, server in sorted(config.mcp.items())]
        self._offered: Mapping[str, McpTool] | SkillkeeperError | None = None
        self._listing = threading.Lock()
        self.key: tuple[object, ...] = (uuid.uuid4().hex,) if self._servers else ()
        """What a cached rollout depends on, beyond the tools that are always there.

        A server's code and data can change without our knowing, so its rollouts last for one run.
        """

    def probe(self) -> None:
        """Raises if a configured tool cannot be had."""
        self._mcp_tools()

    @contextmanager
    def opened(self, sandbox: Sandbox) -> Iterator[RolloutTools]:
        with ExitStack() as stack:
            yield RolloutTools(sandbox, self._mcp_tools(), stack)

    def _mcp_tools(self) -> Mapping[str, McpTool]:
        """Listed once a run. A failure is kept too, or a server that hangs would hold up each skill."""
        with self._listing:
            if self._offered is None:
                try:
                    self._offered = offered_by(self._servers)
                except SkillkeeperError as error:
                    self._offered = error
        if isinstance(self._offered, SkillkeeperError):
            raise self._offered
        return self._offered
