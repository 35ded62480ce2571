"""The owner's agent as the student: it prints its answer, or an ATIF trajectory."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skillkeeper.config import AgentConfig
from skillkeeper.errors import ReplyError
from skillkeeper.processes.agent_command import run_agent_command
from skillkeeper.processes.sandbox import SKILL_DIR, Sandbox
from skillkeeper.records import without_surrogates
from skillkeeper.redaction import without_keys
from skillkeeper.rollouts.trajectory import Step, Trajectory, answer_step
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill


@dataclass(frozen=True)
class OutsideAgent:
    config: AgentConfig
    root: Path

    def run(self, skill: Skill, case: Case, sandbox: Sandbox, repeat: str) -> Trajectory:
        done = run_agent_command(self.config, self.root, case.prompt, sandbox)
        if done.status is None:
            return Trajectory(steps=(), ending="timeout")
        if done.status:
            last = done.errors.strip().rpartition("\n")[2][:300].rstrip(".") or "it printed no error"
            raise ReplyError(
                f"The agent command exited with status {done.status}: {last}.",
                "Run it by hand to see why.",
                "crash",
            )
        # Scratch folders have random names, which would make identical runs look different.
        printed = done.output.replace(str(sandbox.skill), SKILL_DIR).replace(
            str(sandbox.workspace.parent), ""
        )
        return trajectory_in(without_keys(printed).strip())


def trajectory_in(printed: str) -> Trajectory:
    try:
        loaded = without_surrogates(json.loads(printed))
    except (ValueError, RecursionError):
        loaded = None
    if not isinstance(loaded, dict) or not str(loaded.get("schema_version")).startswith("ATIF"):
        return Trajectory(steps=(answer_step(printed),), ending="answered")
    try:
        turns = [turn for turn in loaded["steps"] if turn["source"] == "agent"]
        steps = [step for turn in turns for step in _calls_in(turn)]
        return Trajectory(steps=(*steps, answer_step(_text(turns[-1].get("message")))), ending="answered")
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise ReplyError(
            f"The agent command printed an ATIF trajectory that cannot be read ({error!r}).",
            "It needs `steps`, with at least one whose `source` is `agent`.",
            "crash",
        ) from error


def _calls_in(turn: dict[str, Any]) -> Iterator[Step]:
    results = (turn.get("observation") or {}).get("results") or []
    for call in turn.get("tool_calls") or []:
        own = [
            result for result in results if result.get("source_call_id") in (call.get("tool_call_id"), None)
        ]
        observation = "\n".join(_text(result.get("content")) for result in own)
        yield Step(
            tool=call["function_name"],
            arguments=call.get("arguments") or {},
            thought=_text(turn.get("reasoning_content") or turn.get("message")),
            observation=observation,
            status="ok" if observation else "empty",
        )


def _text(content: Any) -> str:
    """ATIF content is text, or a list of parts."""
    return (
        "\n".join(part.get("text") or "" for part in content) if isinstance(content, list) else content or ""
    )
