"""The built-in agent's tools. All of them run in the sandbox, so a link cannot lead one outside."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from skillkeeper.processes.child import Finished
from skillkeeper.processes.sandbox import SKILL_DIR, TIMEOUT_S, Sandbox
from skillkeeper.redaction import without_keys
from skillkeeper.rollouts.trajectory import Step, StepStatus

MAX_READ_BYTES = 48_000


@dataclass(frozen=True)
class Tool:
    purpose: str
    parameters: tuple[str, ...]
    run: Callable[..., Finished]


def _shell(sandbox: Sandbox, command: str) -> Finished:
    return sandbox.shell(command)


def _read_file(sandbox: Sandbox, path: str) -> Finished:
    """Skills name their own files by relative paths."""
    script = f'if [ ! -e "$0" ] && [ -e "{SKILL_DIR}/$0" ]; then cd {SKILL_DIR}; fi; cat -- "$0"'
    return sandbox.run("bash", "-c", script, path, max_bytes=MAX_READ_BYTES)


def _write_file(sandbox: Sandbox, path: str, content: str) -> Finished:
    script = 'mkdir -p -- "$(dirname -- "$0")" && cat > "$0" && echo "Wrote $0"'
    return sandbox.run("bash", "-c", script, path, stdin=content)


TOOLS = {
    "shell": Tool("Run a bash command in the working folder.", ("command",), _shell),
    "read_file": Tool("Read a text file.", ("path",), _read_file),
    "write_file": Tool("Create or overwrite a text file.", ("path", "content"), _write_file),
}


def perform(step: Step, sandbox: Sandbox, also: Sequence[str] = ()) -> Step:
    """The step, with what came of it. `also` names the agent's other tools."""
    observation, status = _outcome(step, sandbox, also)
    return step.model_copy(update={"observation": without_keys(observation), "status": status})


def _outcome(step: Step, sandbox: Sandbox, also: Sequence[str]) -> tuple[str, StepStatus]:
    tool = TOOLS.get(step.tool)
    if tool is None:
        return f"That is not a valid action. The tools are {', '.join([*TOOLS, *also])}.", "invalid"
    values = [step.arguments.get(name) for name in tool.parameters]
    path = str(step.arguments.get("path", ""))
    if not all(isinstance(value, str) for value in values) or not path.isprintable() or len(path) > 4096:
        return f"{step.tool} takes these as text: {', '.join(tool.parameters)}.", "invalid"
    done = tool.run(sandbox, *values)
    said = (done.output + done.errors).rstrip()
    if done.status is None:
        return f"{said}\n[stopped after {TIMEOUT_S} s]".lstrip(), "error"
    if done.status:
        return f"{said}\n[exit status {done.status}]".lstrip(), "error"
    return (said, "ok") if said else ("[no output]", "empty")
