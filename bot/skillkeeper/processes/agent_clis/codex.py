"""Codex, in a scratch home that shares only the user's login."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from skillkeeper.agent_logs.codex_session import read_log
from skillkeeper.agent_logs.session import Session
from skillkeeper.config import ModelSpec
from skillkeeper.errors import UsageError
from skillkeeper.processes.agent_clis.cli import (
    START_TIMEOUT_S,
    AgentCli,
    Scratch,
    Task,
    command_name,
    concluded,
    last_words,
    scratch_folders,
)
from skillkeeper.processes.agent_clis.codex_home import codex_home, login_file
from skillkeeper.processes.child import Finished

PROFILE = "skillkeeper"

_EXEC = ("exec", "--json", "--skip-git-repo-check", "--ignore-rules", "--strict-config")
_FEATURES_OFF = (
    *("apps", "plugins", "hooks", "memories", "goals", "view_image", "image_generation", "browser_use"),
    *("computer_use", "shell_snapshot", "skill_mcp_dependency_install", "tool_suggest", "sleep_tool"),
    *("unbounded_connection_retries", "daemon_auto_start"),
)
_ALONE = {
    "approval_policy": "never",
    "default_permissions": PROFILE,
    "web_search": "disabled",
    "project_root_markers": [],
    "allow_login_shell": False,
    "analytics.enabled": False,
    "agents.enabled": False,
    "skills.bundled.enabled": False,
    "shell_environment_policy.inherit": "core",
    **{f"features.{name}": False for name in _FEATURES_OFF},
}
_MODEL_ONLY = {
    "features.shell_tool": False,
    "features.unified_exec": False,
    "tools.experimental_request_user_input.enabled": False,
    "skills.include_instructions": False,
    **{f"include_{part}": False for part in ("permissions_instructions", "environment_context")},
}


class Codex(AgentCli):
    program = "codex"
    package = "@openai/codex"
    tested_version = "0.177.4"
    login = "codex login"
    key = "OPENAI_API_KEY"

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec)
        if not spec.api_base and not login_file().is_file():
            raise UsageError(
                f"`{spec.name}` is not logged in: there is no {login_file()}.",
                'Run `codex login`, with `cli_auth_credentials_store = "file"` if another store is set.',
            )

    def skill_folder(self, scratch: Scratch, name: str) -> Path:
        return scratch.kit / ".agents/skills" / command_name(name)

    def play(self, task: Task) -> Session:
        document = task.skill / "SKILL.md"

        def read(printed: str = "") -> Session:
            return read_log(_log_in(task.scratch), printed, task.workspace, document)

        def is_over_limit() -> bool:
            """Codex has no limit of its own. What cannot be read now is reported when the run ends."""
            with suppress(LookupError, TypeError, AttributeError):
                return task.stop_when() or len(read().actions) > task.max_steps
            return False

        # A mention by path loads that file, whichever other skills have its name.
        text = f"[${task.skill.name}]({document}) {task.prompt}"
        arguments, config = [*_EXEC, *self.model_flags, "-"], self._as_student(task)
        done = self._run(arguments, config, task.scratch, task.workspace, text, task.timeout_s, is_over_limit)
        session = read(done.output)
        if len(session.actions) > task.max_steps:
            return replace(session, actions=session.actions[: task.max_steps], ending="step_limit")
        return concluded(session, done)

    def answer(self, system: str, text: str) -> Session:
        with scratch_folders() as scratch:
            (instructions := scratch.root / "system.md").write_text(system, encoding="utf-8")
            config = {
                **_MODEL_ONLY,
                "model_instructions_file": instructions,
                **_access({scratch.kit: "read"}),
            }
            arguments = [*_EXEC, *self.model_flags, "-"]
            done = self._run(arguments, config, scratch, scratch.kit, text, self.spec.timeout_s)
            return concluded(read_log(_log_in(scratch), done.output, scratch.kit), done)

    def run_sandboxed(self, script: str, task: Task) -> str:
        arguments = ["sandbox", "--permission-profile", PROFILE, "--", "sh", "-c", script]
        done = self._run(arguments, self._as_student(task), task.scratch, task.workspace)
        return done.output + done.errors

    def _as_student(self, task: Task) -> dict[str, object]:
        # `:minimal` is all of /usr and /etc, where a checkout or a home may be.
        private = (task.repository, Path.home().resolve(), login_file().parent)
        hidden = {path: "deny" for path in private if path.parts[1:2] in (("usr",), ("etc",))}
        readable = dict.fromkeys((task.scratch.kit, *self._own_programs, *task.environment.readable), "read")
        writable = dict.fromkeys((task.workspace, task.scratch.tmp), "write")
        if (task.workspace / ".git").is_dir():
            writable[task.workspace / ".git"] = "write"
        copies = task.workspace.glob(".*/skills/**/SKILL.md")
        return {
            "skills.config": [{"path": copy, "enabled": False} for copy in copies],
            "shell_environment_policy.set": task.environment.env,
            **_access({**hidden, **readable, **writable}),
        }

    @cached_property
    def _own_programs(self) -> list[Path]:
        """Codex starts itself again inside its sandbox. What is on PATH may be only a launcher."""
        script = 'readlink -f "$(command -v apply_patch)"; command -v rg; true'
        with scratch_folders() as scratch:
            arguments = ["sandbox", "--permission-profile", ":read-only", "--", "sh", "-c", script]
            done = self._run(arguments, _access({}), scratch, scratch.kit)
        if done.status != 0:
            raise UsageError(f"The sandbox of `codex` does not start: {last_words(done)}.", self.advice)
        return [Path(line) for line in done.output.splitlines() if line]

    def _run(
        self,
        arguments: Sequence[str],
        config: Mapping[str, object],
        scratch: Scratch,
        cwd: Path,
        stdin: str = "",
        timeout_s: float = START_TIMEOUT_S,
        stop_when: Callable[[], bool] | None = None,
    ) -> Finished:
        whole = {**_ALONE, **self._endpoint(), **config}
        with codex_home(scratch.root / "codex", whole, logged_in=not self.spec.api_base) as home:
            env = {"CODEX_HOME": str(home), "HOME": str(scratch.kit), **self._key_for_endpoint()}
            return self._launch(
                arguments, env, scratch, cwd, stdin=stdin, timeout_s=timeout_s, stop_when=stop_when
            )

    def _endpoint(self) -> dict[str, object]:
        provider = {"name": PROFILE, "base_url": self.spec.api_base, "env_key": self.key}
        return (
            {"model_provider": PROFILE, f"model_providers.{PROFILE}": provider} if self.spec.api_base else {}
        )


def _access(paths: Mapping[Path, str]) -> dict[str, object]:
    filesystem = {":minimal": "read", **{str(path): access for path, access in paths.items()}}
    return {f"permissions.{PROFILE}": {"filesystem": filesystem, "network": {"enabled": False}}}


def _log_in(scratch: Scratch) -> str:
    logs = sorted(scratch.root.glob("codex/sessions/**/*.jsonl"))
    return "\n".join(log.read_text(encoding="utf-8", errors="replace") for log in logs)
