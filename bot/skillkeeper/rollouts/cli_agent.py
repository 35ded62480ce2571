"""Claude Code or Codex as the student, with its own prompt, tools and sandbox."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from skillkeeper.agent_logs.session import FailureKind, Session
from skillkeeper.agent_logs.steps import ToolStep
from skillkeeper.config import AgentConfig
from skillkeeper.errors import Loss, UsageError
from skillkeeper.models.client import Models
from skillkeeper.processes.agent_clis.cli import AgentCli, Scratch, Task, scratch_folders
from skillkeeper.processes.sandbox import SKILL_DIR, WORKSPACE, Sandbox
from skillkeeper.processes.sandbox.aliases import with_aliases
from skillkeeper.processes.sandbox.links import link_beside
from skillkeeper.redaction import redacted
from skillkeeper.rollouts.tools import MAX_READ_BYTES
from skillkeeper.rollouts.trajectory import LostRunError, Step, StepStatus, Trajectory, answer_step
from skillkeeper.skills.cases import Case
from skillkeeper.skills.layout import SKILL_FILE
from skillkeeper.skills.skill import Skill
from skillkeeper.templates import shortened

_FAILURES: dict[FailureKind, tuple[str, str, Loss]] = {
    "too_long": ("ran out of context", "Shorten the skill, or what its commands print.", "too_long"),
    "cut_off": ("was cut off at its max_tokens", "Ask for a shorter answer.", "cut_off"),
    "refused": ("was refused an answer", "Reword the case, or try another model.", "refused"),
    "rate_limit": ("is rate-limited", "Lower `concurrency`.", "outage"),
}


@dataclass(frozen=True)
class CliAgent:
    models: Models
    config: AgentConfig
    root: Path

    @property
    def cli(self) -> AgentCli:
        return self.models.student_cli()

    def run(self, skill: Skill, case: Case, sandbox: Sandbox, repeat: str) -> Trajectory:
        with scratch_folders() as scratch:
            task = self._task(case.prompt, skill.name, sandbox.workspace, scratch)
            linked = link_beside(sandbox.workspace, sandbox.mounts, os.environ.get("PATH", os.defpath))
            task = replace(task, environment=linked, stop_when=sandbox.room.must_stop)
            _install(skill, sandbox, task)
            with sandbox.room.in_use(scratch.tmp):
                session = self.models.play(task)
        # Scratch folders have random names. The built-in agent's let the teacher take the same steps again.
        skills = dict.fromkeys((task.skill, sandbox.skill.resolve()), SKILL_DIR)
        trajectory = trajectory_of(
            session, {**linked.aliases, **skills, task.workspace: WORKSPACE, scratch.tmp: "/tmp"}
        )
        if sandbox.room.is_overfull:
            return Trajectory(steps=trajectory.tool_steps, ending="overfull")
        if loss := self._loss_in(session):
            raise LostRunError(*loss, trajectory.tool_steps)
        return trajectory

    def _loss_in(self, session: Session) -> tuple[str, str, Loss] | None:
        name = f"`{self.cli.spec.name}`"
        if failure := session.failure:
            said = " ".join(redacted(failure.said).split())[:400].rstrip(".")
            what, remedy, loss = _FAILURES.get(failure.fault, ("failed", self.cli.advice, "outage"))
            return f"{name} {what}: {said}.", remedy, loss
        if session.ending == "timeout" and not session.actions:
            return f"{name} took no step before its time ran out.", "Check its connection.", "timeout"
        if session.ending == "timeout":
            cause = f"{name} did not finish in {self.config.timeout_s:g} s."
            return cause, "If it needs longer, raise `timeout_s` under [agent].", "timeout"
        if not session.loaded_skill:
            said = f" It said: {shortened(redacted(session.answer), 400)}" if session.answer else ""
            cause = f"{name} did not load the skill, so the run says nothing about its text.{said}"
            return cause, "Run `skillkeeper check` on it.", "setup"
        if session.ending == "answered" and not session.answer.strip():
            return f"{name} gave an empty answer.", "Run again, or try another model.", "empty"
        return None

    def probe(self) -> None:
        """Commands must run, and must not see outside: a CLI may ignore settings that it does not know."""
        with scratch_folders() as scratch:
            task = self._task("", "probe", scratch.root / "workspace", scratch)
            task.skill.mkdir(parents=True)
            task.workspace.mkdir()
            (outside := scratch.root / "outside").touch()
            script = f"test -e {shlex.quote(str(outside))} || expr 6000 + 283"
            said = self.cli.run_sandboxed(script, task)
        if "6283" not in said.split():
            raise UsageError(
                f"The sandbox of `{self.cli.program}` does not work: {' '.join(said.split())[-400:]}.",
                f"On Linux it needs bubblewrap, socat and user namespaces. {self.cli.advice}",
            )

    def _task(self, prompt: str, name: str, workspace: Path, scratch: Scratch) -> Task:
        skill, limits = self.cli.skill_folder(scratch, name), (self.config.max_steps, self.config.timeout_s)
        return Task(prompt, skill, workspace.resolve(), scratch, self.root.resolve(), *limits)


def _install(skill: Skill, sandbox: Sandbox, task: Task) -> None:
    """The CLI loads a copy from a folder of its own, so paths that leave the skill are led to its true place.

    The skill's real plugin is not loaded: its hooks and servers would run outside the sandbox.
    """
    skill.copy_to(task.skill)
    env, links, home = task.environment.env, sandbox.mounts.links, sandbox.skill.resolve()
    places = {
        "${CLAUDE_PLUGIN_ROOT}": env.get("CLAUDE_PLUGIN_ROOT"),
        "${CLAUDE_SKILL_DIR}": links and str(home),
    }
    document = skill.files[SKILL_FILE]
    for placeholder, place in places.items():
        document = document.replace(placeholder.encode(), os.fsencode(place or placeholder))
    (task.skill / SKILL_FILE).write_bytes(document)
    for name in {link[1:] for link in links} - {task.skill.name}:
        if (home.parent / name).exists():
            (task.skill.parent / name).symlink_to(home.parent / name)
    if modules := env.get("NODE_PATH"):
        (task.scratch.kit / "node_modules").symlink_to(modules)


def trajectory_of(session: Session, folders: Mapping[Path, str]) -> Trajectory:
    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: plain(each) for key, each in value.items()}
        return with_aliases(value, folders) if isinstance(value, str) else value

    def step(action: ToolStep) -> Step:
        said = shortened(redacted(plain(action.result)).rstrip(), MAX_READ_BYTES)
        status: StepStatus = "error" if action.failed else "ok" if said else "empty"
        return Step(
            tool=action.tool,
            arguments=plain(action.arguments),
            thought=plain(action.thought),
            observation=said or "[no output]",
            status=status,
        )

    answer = [answer_step(plain(session.answer))] if session.ending == "answered" else []
    return Trajectory(
        steps=(*map(step, session.actions), *answer),
        ending=session.ending or "outage",
        input_tokens=session.input_tokens or None,
        output_tokens=session.output_tokens if session.input_tokens else None,
    )
