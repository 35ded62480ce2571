"""The owner's agent as the student: it prints its answer, or an ATIF trajectory."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from skillkeeper.agent_logs import atif
from skillkeeper.agent_logs.steps import ToolStep
from skillkeeper.config import AgentConfig
from skillkeeper.processes.agent_command import MAX_OUTPUT_BYTES, run_agent_command
from skillkeeper.processes.child import Finished
from skillkeeper.processes.sandbox import SKILL_DIR
from skillkeeper.records import without_surrogates
from skillkeeper.redaction import redacted
from skillkeeper.rollouts.trajectory import LostRunError, Step, Trajectory, answer_step
from skillkeeper.rollouts.workspace import Workspace
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill

_ATIF = re.compile(r'"schema_version"\s*:\s*"ATIF')


@dataclass(frozen=True)
class OutsideAgent:
    config: AgentConfig
    root: Path

    def run(self, skill: Skill, case: Case, sandbox: Workspace, repeat: str) -> Trajectory:
        with sandbox.room.in_use():
            done = run_agent_command(self.config, self.root, case.prompt, sandbox)
        if sandbox.room.is_overfull:
            return Trajectory(steps=(), ending="overfull")
        sandbox.room.require_disk(done.errors)
        # Scratch folders have random names, which would make identical runs look different.
        printed = done.output.replace(str(sandbox.skill), SKILL_DIR).replace(
            str(sandbox.workspace.parent), ""
        )
        printed = printed.strip()
        if len(printed) > MAX_OUTPUT_BYTES // 8 and " bytes left out ...]\n" in printed:
            cause = f"The agent command printed over {MAX_OUTPUT_BYTES >> 20} MiB."
            raise LostRunError(cause, "Have it print only its answer.", "cut_off")
        if done.status != 0:
            raise self._loss(done, printed)
        trajectory = trajectory_in(printed)
        if not trajectory.answer.strip() and not _works_in_files(case, sandbox):
            cause = f"The agent command gave no answer: {_last_line(done.errors)}."
            raise LostRunError(cause, "It must print one.", "empty", trajectory.tool_steps)
        return trajectory

    def _loss(self, done: Finished, printed: str) -> LostRunError:
        steps: Sequence[Step] = ()
        with suppress(LostRunError):
            steps = trajectory_in(printed).tool_steps
        if done.status is None:
            cause = f"The agent command did not finish in {self.config.timeout_s:g} s."
            return LostRunError(
                cause, "If it needs longer, raise `timeout_s` under [agent].", "timeout", steps
            )
        cause = f"The agent command exited with status {done.status}: {_last_line(done.errors)}."
        return LostRunError(cause, "Run it by hand to see why.", "crash", steps)


def _last_line(errors: str) -> str:
    """Redacted with the megabyte before it: the last line of a private key does not look like one."""
    return (
        redacted(errors[-(1 << 20) :]).strip().rpartition("\n")[2][:300].rstrip(".") or "it printed no error"
    )


def _works_in_files(case: Case, sandbox: Workspace) -> bool:
    """A program may finish in silence. That stands if it wrote something, and no grader reads the answer."""
    return all(
        each.kind.startswith("file_") or (each.kind == "regex" and each.target in ("file", "created"))
        for each in case.assertions
    ) and bool(sandbox.written())


def trajectory_in(printed: str) -> Trajectory:
    printed = printed.removeprefix("\N{BYTE ORDER MARK}")
    try:
        loaded = without_surrogates(json.loads(printed))
    except (ValueError, RecursionError) as error:
        if printed.startswith("{") and _ATIF.search(printed):
            cause = f"The agent command printed an ATIF trajectory that is not whole ({error})."
            raise LostRunError(cause, "It must print one JSON object.", "cut_off") from error
        loaded = None
    if not isinstance(loaded, dict) or not str(loaded.get("schema_version")).startswith("ATIF"):
        return Trajectory(steps=(answer_step(printed),), ending="answered")
    try:
        steps, answer = atif.steps_and_answer(loaded)
        return Trajectory(
            steps=(*map(_step, steps), answer_step(answer)),
            ending="answered",
            input_tokens=atif.tokens(loaded, "prompt"),
            output_tokens=atif.tokens(loaded, "completion"),
        )
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise LostRunError(
            f"The agent command printed an ATIF trajectory that cannot be read ({error!r}).",
            "It needs `steps`, with at least one whose `source` is `agent`.",
            "crash",
        ) from error


def _step(call: ToolStep) -> Step:
    """ATIF has no flag for an error, and a guess from the words must not reach a grader."""
    return Step(
        tool=call.tool,
        arguments=call.arguments or {},
        thought=call.thought,
        observation=call.result,
        status="ok" if call.result else "empty",
    )
