"""MCP servers, one call at a time."""

import json
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest
from pydantic import ValidationError

from skillkeeper.config import AgentConfig
from skillkeeper.errors import OutsideError, ReplyError, UsageError
from skillkeeper.processes.sandbox import Sandbox
from skillkeeper.rollouts.actions import NativeActions
from skillkeeper.rollouts.toolbox import Toolbox
from skillkeeper.rollouts.trajectory import Step
from support import mcp_stockroom
from support.processes import survivors


@pytest.fixture
def journal(tmp_path):
    return tmp_path / "journal"


@pytest.fixture
def opened(tmp_path, journal):
    def open_kit(*tools, **more):
        launch = {} if "url" in more else {"command": [sys.executable, mcp_stockroom.__file__, "journal"]}
        toolbox = Toolbox(AgentConfig(mcp={"stock": {**launch, "tools": tools, **more}}), tmp_path)
        toolbox.probe()
        return toolbox.opened(Sandbox(tmp_path, tmp_path))

    return open_kit


def use(kit, name, **arguments):
    step = kit.perform(Step(tool=f"mcp__stock__{name}", arguments=arguments))
    return step.status, step.observation


def started(journal):
    return [line.split()[1] for line in journal.read_text().splitlines() if line.startswith("started")]


def test_only_the_chosen_tools_can_be_called_and_each_result_has_its_status(opened, journal):
    with opened("add", "ech*", "shell", "long*") as kit:
        assert use(kit, "add", tool="saw") == ("ok", "1 in stock")
        assert use(kit, "add") == ("error", "Wrong arguments.")
        assert use(kit, "echo", text="") == ("empty", "[no output]")
        assert use(kit, "shell") == ("ok", "the server's shell")
        assert kit.perform(Step(tool="shell", arguments={"command": "echo ours"})).observation == "ours"
        longest = max(kit.mcp_tools, key=len)
        assert (len(longest), kit.perform(Step(tool=longest, arguments={})).observation) == (64, "reached")
        status, said = use(kit, "count")
    assert status == "invalid"
    assert "write_file, mcp__stock__add" in said
    assert "called count" not in journal.read_text()


def test_arguments_that_cannot_be_read_are_not_sent_as_none(opened, journal):
    class Torn:
        text = ""
        message = {"tool_calls": [{"function": {"name": "mcp__stock__count", "arguments": '{"of": '}}]}  # noqa: RUF012

    with opened("count", safe_to_repeat=["count"]) as kit:
        [step] = NativeActions(kit.mcp_tools).steps_in(Torn)
        assert kit.restore(kit.perform(step)).status == "invalid"
    assert "called" not in journal.read_text()


def test_a_server_gets_only_listed_variables_and_cannot_echo_them(opened, monkeypatch):
    monkeypatch.setenv("STOCK_LOGIN", 'open"sesame')
    monkeypatch.setenv("NOT_LISTED", "hunter-two")
    token = "ghp_" + "a1B2" * 9
    with opened("environment", "echo", env=["STOCK_LOGIN"]) as kit:
        seen = json.loads(use(kit, "environment")[1])
        floods = [use(kit, "echo", text=f"{token} ", times=times)[1] for times in (1, 2000)]
        plain = use(kit, "echo", text="x", times=100_000)[1]
        assert use(kit, "echo", text="x", times=1_000_001)[0] == "error"

    assert (seen["STOCK_LOGIN"], "NOT_LISTED" in seen) == ("<STOCK_LOGIN>", False)
    assert [flood for flood in floods if "a1B2" in flood or "<secret>" not in flood] == []
    assert 16_000 < len(plain) < 16_100


def test_nothing_that_a_server_started_outlives_the_rollout(opened, journal):
    with opened("spawn") as kit:
        use(kit, "spawn")
        assert len(survivors(started(journal), patience_s=0)) == 2
    assert survivors(started(journal)) == []


@pytest.mark.parametrize(
    ("tool", "cause"), [("die", "crashed with <STOCK_LOGIN>"), ("hang", "no answer in 3 s")]
)
def test_a_server_that_dies_or_hangs_is_an_outage(opened, journal, monkeypatch, capfd, tool, cause):
    monkeypatch.setenv("STOCK_LOGIN", "open-sesame")
    session = opened(tool, env=["STOCK_LOGIN"], timeout_s=3 if tool == "hang" else 60)
    with pytest.raises(ReplyError, match=cause), session as kit:
        use(kit, tool)
    assert survivors(started(journal)) == []
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("tools", "more", "error", "cause"),
    [
        (["ad"], {}, UsageError, 'no tool `ad`; it has .*"add"'),
        (["add", "c*"], {"safe_to_repeat": ["c*"]}, UsageError, "no tool `c"),
        (["a?b"], {}, UsageError, "would both be called `mcp__stock__a_b`"),
        (["*"], {"command": ["no-such-program"]}, OutsideError, "no-such-program.*not found"),
        (
            ["*"],
            {"command": ["sh", "-c", "cat >/dev/null"], "timeout_s": 0.2},
            OutsideError,
            "no answer in 0.2",
        ),
        (
            ["*"],
            {"url": "http://127.0.0.1:1", "token_env": "NOT_SET"},
            UsageError,
            "NOT_SET, which is not set",
        ),
        (["*"], {"url": "ftp://127.0.0.1"}, ValidationError, "should match"),
        (["*"], {"command": None}, ValidationError, "either `command` or `url`"),
        (["*"], {"token_env": "A"}, ValidationError, "`token_env` with `url`"),
        (["add"], {"safe_to_repeat": ["count"]}, ValidationError, "`count` is in `safe_to_repeat` but not"),
    ],
)
def test_a_bad_server_is_refused_with_its_cause(opened, tools, more, error, cause):
    with pytest.raises(error, match=cause):
        opened(*tools, **more)


def test_without_servers_the_sdk_is_not_imported_and_no_key_changes(tmp_path):
    script = (
        "import sys; from skillkeeper.config import AgentConfig\n"
        "from skillkeeper.rollouts.agent import Toolbox\n"
        "box = Toolbox(AgentConfig(), None); box.probe(); print(box.key, 'mcp' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "() False\n"
    assert AgentConfig().model_dump(exclude_defaults=True) == {}


@contextmanager
def sdk_server(refusals):
    """The SDK's own server over HTTP. It wants a token, and answers with any status put in `refusals`."""
    import uvicorn
    from mcp.server import MCPServer
    from mcp.server.mcpserver import Image
    from starlette.responses import Response

    server = MCPServer("stock", log_level="CRITICAL")

    @server.tool()
    def double(number: int) -> str:
        return f"{number * 2} for open-sesame"

    @server.tool()
    def photo() -> Image:
        return Image(data=b"picture", format="png")

    app = server.streamable_http_app()

    async def guarded(scope, receive, send):
        is_known = scope["type"] != "http" or (b"authorization", b"Bearer open-sesame") in scope["headers"]
        status = (refusals and refusals.pop()) if is_known else 401
        await (Response(status_code=status) if status else app)(scope, receive, send)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        running = uvicorn.Server(uvicorn.Config(guarded, log_config=None))
        thread = threading.Thread(target=running.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            running.should_exit = True
            thread.join()


def test_a_server_at_a_url(opened, monkeypatch):
    monkeypatch.setenv("STOCK_LOGIN", "open-sesame")
    with sdk_server(refusals := []) as url:
        with opened("*", url=url, token_env="STOCK_LOGIN") as kit:
            assert kit.mcp_tools["mcp__stock__double"].parameters["required"] == ["number"]
            assert use(kit, "double", number=21) == ("ok", "42 for <STOCK_LOGIN>")
            assert use(kit, "double", number="many")[0] == "error"
            assert use(kit, "photo") == ("ok", "[image, not shown]")
            refusals.append(503)
            with pytest.raises(ReplyError):
                use(kit, "photo")
        with pytest.raises(OutsideError, match="`stock` failed"):
            opened("*", url=url)
