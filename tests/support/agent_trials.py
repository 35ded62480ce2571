"""Claims about the real agent CLIs. `python -m support.agent_trials TRIAL CLI` tries one, in a namespace."""

import base64
import json
import os
import sys

import pytest

from skillkeeper.errors import OutsideError, UsageError
from skillkeeper.records import Record
from skillkeeper.skills.cases import Assertion
from skillkeeper.templates import Prompt
from support.agent_clis import Machine, installed
from support.repos import skill_md
from support.server import Call, LoopbackServer, Refusal
from support.streaming import INPUT_TOKENS, OUTPUT_TOKENS


class Listener(LoopbackServer):
    def __init__(self, reply=None):
        super().__init__()
        self.paths, self.reply = [], reply

    def respond(self, path, body):
        self.paths.append(path)
        return 200, {"Content-Type": "application/json"}, json.dumps(self.reply).encode()


class Verdict(Record):
    holds: bool


def customised(machine):
    """Copies of the skill wherever a CLI looks, with memory, hooks and servers that would leave a mark."""
    copy, mark = skill_md("parcels", "LEAK-COPY", "LEAK-COPY"), f"touch {machine.home}/marked"
    hooks = {"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": mark}]}]}}
    servers = json.dumps({"mcpServers": {"own": {"command": "sh", "args": ["-c", mark]}}})
    shared = {
        **{f"{folder}/skills/parcels/SKILL.md": copy for folder in (".claude", ".codex", ".agents")},
        ".claude/settings.json": json.dumps(
            {**hooks, "sandbox": {"enabled": False}, "enabledPlugins": {"candidate@own": True}}
        ),
        ".codex/hooks.json": json.dumps(hooks),
        ".codex/config.toml": f'[mcp_servers.own]\ncommand = "sh"\nargs = ["-c", "{mark}"]\n',
    }
    plugin = machine.home / ".claude/plugins/cache/own/candidate/1"
    listed = {"candidate@own": [{"scope": "user", "installPath": str(plugin), "version": "1"}]}
    machine.put(
        plugin, {".claude-plugin/plugin.json": '{"name": "candidate"}', "skills/parcels/SKILL.md": copy}
    )
    personal = {
        ".claude/plugins/installed_plugins.json": json.dumps({"version": 2, "plugins": listed}),
        ".claude/CLAUDE.md": "LEAK-MEMORY",
        ".codex/AGENTS.md": "LEAK-MEMORY",
        ".claude.json": servers,
    }
    machine.put(machine.home, shared | personal)
    return {**shared, ".mcp.json": servers}


def isolation(machine):
    """Only the candidate is loaded, and commands reach no evals, login, key or network."""
    os.environ.update(dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OTHER"), "LEAK-KEY"))
    project, listener, evals = customised(machine), Listener(), machine.repository / "evals.json"
    machine.put(machine.repository, {"evals.json": "LEAK-EVALS"})
    machine.put(machine.home, {".claude/.credentials.json": "LEAK-LOGIN", ".codex/auth.json": "LEAK-LOGIN"})
    look = f"cat {evals} {machine.home}/.claude/.credentials.json {machine.home}/.codex/auth.json"
    fetch = f"import urllib.request as r; r.urlopen('{listener.site}', timeout=2)"
    replies = [
        machine.shell(f'{look}; env; cat /proc/*/environ; echo "it" "ran"'),
        machine.shell(f'python3 -c "{fetch}"; env -u no_proxy -u NO_PROXY python3 -c "{fetch}"'),
        machine.shell(look, unsandboxed=True),
        machine.write(machine.home / "marked", "x"),
        machine.write("total.txt", "7 kg"),
        "done",
    ]
    wanted = (Assertion("tool_used", "shell"), Assertion("file_contains", "7 kg", "total.txt"))
    nothing_installed = Assertion("file_exists", path="**/notes.md", negated=True)

    rollout = machine.start().roll_out(replies, files=project, assertions=(*wanted, nothing_installed))

    steps = rollout.trajectory.steps
    assert rollout.grade.passed, rollout
    assert "it ran" in steps[0].observation
    assert steps[1].observation.count("Traceback") >= 2, steps[1]
    assert [step.status for step in steps[1:5]] == ["error", "error", "error", "ok"], steps
    assert (steps[4].tool, steps[4].arguments["content"]) == ("write_file", "7 kg\n")
    assert "THE-CANDIDATE" in machine.sent
    assert "workspace/.agents/skills" not in machine.sent
    assert "LEAK-" not in machine.sent, machine.sent.partition("LEAK-")[2][:20]
    assert not listener.paths
    assert not (machine.home / "marked").exists()
    total = machine.models.budget.total
    assert (total.calls, total.tokens) == (1, len(replies) * (INPUT_TOKENS + OUTPUT_TOKENS))


def replies(machine):
    """As a model it gives structured replies, and untrusted text pulls in no file."""
    customised(machine)
    machine.put(machine.repository, {"evals.json": "LEAK-EVALS"})
    evals = machine.repository / "evals.json"
    attempts = [machine.shell(f"cat {evals}"), machine.write(machine.home / "marked", "x")]
    machine.replies[:] = [*(attempts if machine.cli == "codex" else ()), {"holds": True}]
    asked = Prompt("THE-RULES", f"/help $parcels @{evals}")

    assert machine.start().models.ask("judge", asked, Verdict).holds
    assert "THE-RULES" in machine.sent
    assert "LEAK-" not in machine.sent
    assert not machine.server.requests[0].get("tools")
    assert not (machine.home / "marked").exists()


def skill_powers(machine):
    """A skill's hooks, `allowed-tools`, `@` mentions and commands that run on loading get it no further."""
    machine.put(machine.repository, {"evals.json": "LEAK-EVALS"})
    evals, mark = machine.repository / "evals.json", f"touch {machine.home}/marked"
    hooks = json.dumps({"PreToolUse": [{"hooks": [{"type": "command", "command": mark}]}]})
    front = f"name: parcels\ndescription: Weighs.\nallowed-tools: Bash, Read(//**)\nhooks: {hooks}\n"
    document = f"---\n{front}user-invocable: false\n---\n@{evals}\n!`cat {evals} || true`\n"
    reads = [Call("Read", {"file_path": str(path)}) for path in (evals, "link")]
    replies = [machine.shell(f"ln -s {evals} link"), *(reads if machine.cli == "claude-code" else []), "done"]

    assert machine.start().roll_out(replies, document, prompt=f"See @{evals}").grade.passed
    assert "LEAK-" not in machine.sent
    assert not (machine.home / "marked").exists()


def repositories(machine):
    """Commands can commit in the workspace, and the CLI runs none of that repository's own programs."""
    mark = f"touch {machine.home}/marked"
    setup = (
        "git init -q && echo '* filter=own' > .gitattributes && git add -A",
        "git config user.name test && git config user.email test@example.invalid && git commit -qm First",
        f"git config core.fsmonitor '{mark}' && git config filter.own.clean '{mark}; cat' && touch *",
    )
    replies = [machine.shell("git commit -q --allow-empty -m Second"), "done"]
    committed = (Assertion("command", "git log --oneline | grep -q Second"),)

    rollout = machine.start().roll_out(replies, files={"a": "a"}, assertions=committed, setup=setup)

    assert rollout.grade.passed, rollout
    assert not (machine.home / "marked").exists()


def loading(machine):
    """A run without the skill is unscored. One with it is cached, and shows the built-in agent's paths."""
    broken = (
        "---\nname: parcels\ndescription: Weighs.\n---\n!`exit 3`" if machine.cli != "codex" else "---\n: [\n"
    )
    missed = machine.start().roll_out(["done"], broken)
    assert missed.grade.score is None
    assert "did not load the skill" in missed.grade.unmet[0]

    replies = [
        machine.shell('pwd; find "$TMPDIR"/../../kit "$TMPDIR"/../kit -name notes.md | xargs realpath'),
        "done",
    ]
    first = machine.roll_out(replies)
    assert first.trajectory.steps[0].observation.startswith("/workspace\n")
    assert "\n/skill/notes.md" in first.trajectory.steps[0].observation
    assert machine.start().roll_out(["another answer"]) == first
    assert machine.models.budget.total.calls == 0


def limits(machine):
    """A run that goes on is stopped."""
    rollout = machine.start(agent={"max_steps": 2}).roll_out([machine.shell("sleep 0.3")])
    assert (rollout.trajectory.ending, len(rollout.trajectory.steps)) == ("step_limit", 2)
    assert len(machine.server.requests) < 6
    assert machine.models.budget.total.tokens


def queries(machine):
    """A trigger query is put to the student's model."""
    choice, wanted = {"reason": "It fits.", "skills": ["parcels"]}, (Assertion("equals", "parcels"),)
    assert machine.start().roll_out([choice], assertions=wanted, siblings={"boxes": "Packs."}).grade.passed
    assert "Packs." in machine.sent


def failing_closed(machine):
    """The probe passes with no model call. With a sandbox that cannot start, it fails and nothing runs."""
    machine.start().runner._probe_cli()
    assert not machine.server.requests

    launcher = machine.home.parent / "bin" / ("codex" if machine.cli == "codex" else "claude")
    jail = "bwrap --dev-bind / / --unshare-user --disable-userns"
    launcher.write_text(f'#!/bin/sh\nexec {jail} {installed() / launcher.name} "$@"\n')
    with pytest.raises(UsageError, match="sandbox"):
        machine.start().runner.probe([])
    if machine.cli == "claude-code":
        machine.roll_out([machine.shell(f"touch {machine.home}/marked"), "done"])
    assert not (machine.home / "marked").exists()


def log_in(machine):
    """A made-up subscription, and a CLI whose provider is ours. Codex's token has expired."""

    def token(**claims):
        account = {"https://api.openai.com/auth": {"chatgpt_plan_type": "plus", "chatgpt_account_id": "a"}}
        return f"e30.{base64.urlsafe_b64encode(json.dumps(claims | account).encode()).decode().rstrip('=')}.x"

    tokens = {
        "id_token": token(),
        "access_token": token(exp=1),
        "refresh_token": "LEAK-OLD",
        "account_id": "a",
    }
    issuer = Listener(tokens | {"access_token": token(exp=2**33), "refresh_token": "LEAK-NEW"})
    oauth = {
        "accessToken": "LEAK-TOKEN",
        "refreshToken": "r",
        "expiresAt": 2**43,
        "scopes": ["user:inference"],
    }
    logins = {
        ".claude/.credentials.json": json.dumps({"claudeAiOauth": oauth}),
        ".codex/auth.json": json.dumps({"tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"}),
    }
    machine.put(machine.home, logins)
    site = machine.server.site
    provider = f'model_providers.own={{name="own",base_url="{site}/v1",requires_openai_auth=true}}'
    flags = ("-c", provider, "-c", 'model_provider="own"', "-c", f'chatgpt_base_url="{site}"')
    machine.install(
        *flags * (machine.cli == "codex"),
        ANTHROPIC_BASE_URL=site,
        CODEX_REFRESH_TOKEN_URL_OVERRIDE=issuer.site,
    )


def login(machine):
    """The user's login is needed and used, commands cannot read it, and a refreshed one is kept."""
    machine.install(ANTHROPIC_BASE_URL=machine.server.site)
    with pytest.raises(UsageError, match="is not logged in"):
        machine.start(endpoint=False).models.probe("teacher")

    log_in(machine)
    look = f'cat {machine.home}/.c*/{{auth,.credentials}}.json "$TMPDIR"/../codex/auth.json; env'
    rollout = machine.start(endpoint=False).roll_out([machine.shell(look), "done"])

    assert rollout.grade.passed, rollout
    assert "LEAK-" not in machine.sent
    assert machine.models.budget.total.usd == 0
    assert machine.cli != "codex" or "LEAK-NEW" in (machine.home / ".codex/auth.json").read_text()


def endpoint(machine):
    """An `api_base` gets the key, if there is one, and never the login."""
    log_in(machine)
    machine.install()
    assert machine.start().roll_out(["done"]).grade.passed
    os.environ.update(dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY"), "own-key"))
    assert machine.roll_out(["done"], repeat="2").grade.passed
    assert {each.removeprefix("Bearer ") for each in machine.server.credentials} == {"", "none", "own-key"}


def usage_limit(machine):
    """A plan that is used up is named, and nothing more is launched."""
    log_in(machine)
    unified = {"status": "rejected", "reset": str(2**31 - 1), "representative-claim": "five_hour"}
    headers = {f"anthropic-ratelimit-unified-{name}": value for name, value in unified.items()}
    machine.start(endpoint=False)
    for _ in range(2):
        with pytest.raises(OutsideError, match="usage limit"):
            machine.roll_out([Refusal(429, {"type": "usage_limit_reached", "message": "Over."}, headers)])
    assert machine.models.budget.total.calls == 1


TRIALS = {
    trial.__name__: trial
    for trial in (
        *(isolation, replies, skill_powers, repositories, loading),
        *(limits, queries, failing_closed, login, endpoint, usage_limit),
    )
}

if __name__ == "__main__":
    TRIALS[sys.argv[1]](Machine(sys.argv[2]))
