"""One connection to an MCP server. The SDK is slow to import, so this module is imported on first use."""

import logging
import math
import os
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO, TypeVar

import anyio
from anyio.from_thread import start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.client.oauth import BearerAuth

from skillkeeper.config.mcp import McpConfig
from skillkeeper.errors import ReplyError
from skillkeeper.processes.mcp_server import McpServer, ToolResult, ToolSpec
from skillkeeper.templates import quoted

Result = TypeVar("Result")

_ALSO_PASSED = ("LANG", "LC_ALL", "TZ", "TMPDIR", "VIRTUAL_ENV")
# The SDK starts this as the leader of a new group, but ends the group only if the leader will not exit.
_LEAVING_NOTHING = '"$@"; kill -s KILL -- -$$'

# The SDK logs whatever a server sends that it cannot parse, secrets and control characters included.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())
    logging.getLogger(_name).propagate = False


class McpConnection:
    """Any failure of the server, as opposed to a tool's own error, is a ReplyError."""

    def __init__(self, server: McpServer, stack: ExitStack) -> None:
        self._server = server
        self._log = stack.enter_context(tempfile.TemporaryFile("a+", errors="replace"))  # noqa: SIM115
        self._portal = stack.enter_context(start_blocking_portal())
        session = self._portal.wrap_async_context_manager(_session(server, self._log))
        with self._as_outage():
            self._client = session.__enter__()
        stack.callback(_close, session)

    def tools(self) -> list[ToolSpec]:
        return self._in_time(self._list_tools)

    def call(self, tool: str, arguments: dict[str, Any]) -> ToolResult:
        return self._in_time(lambda: self._call(tool, arguments))

    async def _list_tools(self) -> list[ToolSpec]:
        pages = [await self._client.list_tools()]
        while cursor := pages[-1].next_cursor:
            pages.append(await self._client.list_tools(cursor=cursor))
        return [
            ToolSpec(tool.name, tool.description or "", tool.input_schema)
            for page in pages
            for tool in page.tools
        ]

    async def _call(self, tool: str, arguments: dict[str, Any]) -> ToolResult:
        try:
            result = await self._client.call_tool(tool, arguments)
        except MCPError as error:
            if not _is_about_the_call(error, self._server.config):
                raise
            return self._server.result(error.message, is_error=True)
        return self._server.result(_text_of(result), result.is_error)

    def _in_time(self, request: Callable[[], Awaitable[Result]]) -> Result:
        async def limited() -> Result:
            with anyio.fail_after(self._server.config.timeout_s):
                return await request()

        with self._as_outage():
            return self._portal.call(limited)

    @contextmanager
    def _as_outage(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the SDK passes on the errors of its transports, validators and tasks
            said = self._server.shown(f"{self._cause(error)}{self._last_words()}")[:400].rstrip(".")
            raise ReplyError(
                f"The MCP server `{self._server.name}` failed: {said}.",
                f"Try it by hand, and check {self._server.table}.",
            ) from error

    def _cause(self, error: BaseException) -> str:
        if isinstance(error, BaseExceptionGroup):
            return self._cause(error.exceptions[0])
        if isinstance(error, TimeoutError):
            return f"no answer in {self._server.config.timeout_s:g} s"
        return str(error).partition("\n")[0] or type(error).__name__

    def _last_words(self) -> str:
        size = os.fstat(self._log.fileno()).st_size
        tail = os.pread(self._log.fileno(), 8192, max(0, size - 8192)).decode(errors="replace")
        last = self._server.shown(tail).strip().rpartition("\n")[2]
        return f"; it last printed {quoted(last)}" if last else ""


@asynccontextmanager
async def _session(server: McpServer, log: TextIO) -> AsyncIterator[Client]:
    with anyio.fail_after(server.config.timeout_s) as starting:
        async with _client(server.config, server.root, log) as client:
            starting.deadline = math.inf
            yield client


def _client(config: McpConfig, root: Path, log: TextIO) -> Client:
    if config.url:
        auth = BearerAuth(os.environ[config.token_env]) if config.token_env else None
        return Client(config.url, auth=auth, keep_open_on_network_error=True, validate_tool_results=False)
    launch = StdioServerParameters(
        command="/bin/sh",
        args=["-c", _LEAVING_NOTHING, "sh", *(config.command or ())],
        env={name: os.environ[name] for name in (*_ALSO_PASSED, *config.env) if name in os.environ},
        cwd=root,
    )
    return Client(stdio_client(launch, log), validate_tool_results=False)


def _close(session: Any) -> None:
    """A server that fails while it is being closed has given its results, or its failure, already."""
    with suppress(Exception):
        session.__exit__(None, None, None)


def _is_about_the_call(error: MCPError, config: McpConfig) -> bool:
    """Subclasses are lost connections. Over HTTP, a 429 or a 503 looks like any other error of the server."""
    return type(error) is MCPError and (config.url is None or error.code == types.INVALID_PARAMS)


def _text_of(result: types.CallToolResult) -> str:
    if not result.content and result.structured_content is not None:
        return quoted(result.structured_content)
    return "\n".join(map(_block_text, result.content))


def _block_text(block: types.ContentBlock) -> str:
    match block:
        case (
            types.TextContent(text=text)
            | types.EmbeddedResource(resource=types.TextResourceContents(text=text))
        ):
            return text
        case types.ResourceLink(uri=uri):
            return f"[link to {uri}]"
        case _:
            return f"[{block.type}, not shown]"
