"""Claude Code. It keeps the user's own home, so the login is read and refreshed where it always is."""

import json
import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from skillkeeper.agent_logs.claude_session import read_stream
from skillkeeper.agent_logs.session import Session
from skillkeeper.processes.agent_clis.cli import (
    AgentCli,
    Scratch,
    Task,
    command_name,
    concluded,
    last_words,
    passed_on,
    scratch_folders,
)
from skillkeeper.processes.child import Finished
from skillkeeper.processes.sandbox import srt_settings

PLUGIN = "candidate"

# --restricted ignores the user's and the project's settings, skills, plugins and memory, and keeps the file
# tools, which the sandbox does not cover, inside the working folders whatever `allowed-tools` says.
_HEADLESS = (
    *("--print", "--verbose", "--input-format", "stream-json", "--output-format", "stream-json"),
    *("--replay-user-messages", "--restricted", "--strict-mcp-config", "--no-session-persistence"),
)
_QUIET = {"disableAllHooks": True, "disableBundledSkills": True, "autoMemoryEnabled": False}
_ENV = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",
    "CLAUDE_CODE_MAX_RETRIES": "4",
}
# Claude Code runs this file's lines before each command.
_EXPORTS = "exports.sh"
_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
_FRONT_MATTER = re.compile(rb"(?s)\A.*?\n---")
# The one would hide the skill from our command, and the other would file another model's score under ours.
_OVERRIDES = re.compile(rb"(?m)^(?:user-invocable|model):.*\n")


class ClaudeCode(AgentCli):
    program = "claude"
    package = "@anthropic-ai/claude-code"
    tested_version = "2.1.358"
    login = "claude auth login"
    key = "ANTHROPIC_API_KEY"

    def skill_folder(self, scratch: Scratch, name: str) -> Path:
        return scratch.kit / "skills" / command_name(name)

    def play(self, task: Task) -> Session:
        done = self._invoke(task)
        return concluded(read_stream(done.output, f"{PLUGIN}:{task.skill.name}"), done)

    def answer(self, system: str, text: str) -> Session:
        with scratch_folders() as scratch:
            (instructions := scratch.root / "system.md").write_text(system, encoding="utf-8")
            flags: tuple[str, ...] = (
                "--tools",
                "",
                "--safe-mode",
                "--disable-slash-commands",
                "--max-turns",
                "1",
            )
            settings = json.dumps({**_QUIET, "includeGitInstructions": False})
            flags += ("--system-prompt-file", str(instructions), "--settings", settings)
            done = self._send(flags, text, scratch, scratch.kit, self.spec.timeout_s)
        return concluded(read_stream(done.output), done)

    def run_sandboxed(self, script: str, task: Task) -> str:
        """When a command that a skill runs on loading fails, the CLI prints its output and stops there."""
        (task.skill / "SKILL.md").write_text(f"---\ndescription: A probe.\n---\n!`{script}; exit 9`\n")
        done = self._invoke(task)
        session = read_stream(done.output)
        return session.failure.said if session.failure else session.answer or last_words(done)

    def _invoke(self, task: Task) -> Finished:
        """As a plugin's, the skill has a name that no other skill or built-in command can take."""
        kit, document = task.scratch.kit, task.skill / "SKILL.md"
        (kit / ".claude-plugin").mkdir()
        (kit / ".claude-plugin/plugin.json").write_text(json.dumps({"name": PLUGIN}))
        document.write_bytes(
            _FRONT_MATTER.sub(lambda top: _OVERRIDES.sub(b"", top[0]), document.read_bytes())
        )
        flags = (
            *("--tools", "Bash,Read,Write,Edit,Glob,Grep", "--allowedTools", "Bash"),
            *("--permission-mode", "acceptEdits", "--max-turns", str(task.max_steps)),
            *("--plugin-dir", str(kit), "--add-dir", str(kit)),
            *("--settings", json.dumps({**_QUIET, "sandbox": self._sandbox(task)})),
        )
        text = f"/{PLUGIN}:{task.skill.name} {task.prompt}"
        exports = (f"export {name}={shlex.quote(value)}\n" for name, value in task.environment.env.items())
        (task.scratch.root / _EXPORTS).write_text("".join(exports), encoding="utf-8")
        return self._send(flags, text, task.scratch, task.workspace, task.timeout_s, task.stop_when)

    def _sandbox(self, task: Task) -> dict[str, object]:
        """Its sandbox is `srt`, so it takes the rules that ours does on macOS."""
        readable = [task.scratch.kit, self.path.resolve(), *task.environment.readable]
        writable = [task.workspace, task.scratch.tmp]
        rules: dict[str, Any] = srt_settings.settings(self.path, readable, writable)
        files = rules["filesystem"]
        hidden = [{"name": name, "mode": "deny"} for name in (self.key, _TOKEN, "GIT_DIR")]
        return rules | {
            "enabled": True,
            "failIfUnavailable": True,
            "allowUnsandboxedCommands": False,
            "credentials": {"envVars": hidden},
            "filesystem": files | {"denyWrite": [*files["denyWrite"], str(task.scratch.kit)]},
        }

    def _send(
        self,
        flags: Sequence[str],
        text: str,
        scratch: Scratch,
        cwd: Path,
        wait_s: float,
        stop_when: Callable[[], bool] | None = None,
    ) -> Finished:
        base = self.spec.api_base
        access = {"ANTHROPIC_BASE_URL": base.rstrip("/").removesuffix("/v1")} if base else passed_on(_TOKEN)
        env = {**_ENV, **passed_on("CLAUDE_CONFIG_DIR"), **access, **self._key_for_endpoint()}
        if (scratch.root / _EXPORTS).exists():
            env["CLAUDE_ENV_FILE"] = str(scratch.root / _EXPORTS)
        message = json.dumps({"type": "user", "message": {"role": "user", "content": text}})
        arguments = [*_HEADLESS, *self.model_flags, *flags]
        return self._launch(
            arguments, env, scratch, cwd, stdin=f"{message}\n", timeout_s=wait_s, stop_when=stop_when
        )
