"""Trying rules that another program enforces, on a file and a port of our own."""

import socket
import tempfile
from collections.abc import Callable
from pathlib import Path

from skillkeeper.processes.child import Finished
from skillkeeper.processes.sandbox.terms import SandboxCommand

_TRIAL = """
cat "$1" && echo "read a file outside the workspace"
echo changed > "$1"
touch "$CLAUDE_SKILL_DIR/new" && echo "wrote to the skill"
echo > "/dev/tcp/127.0.0.1/$2" && echo "reached the network"
python -S -c pass || echo "could not start Python"
touch new
"""


def faults_of(run: Callable[[SandboxCommand], Finished]) -> list[str]:
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as listener:
        workspace, skill, outside = (Path(folder, name).resolve() for name in ("work", "skill", "outside"))
        workspace.mkdir()
        skill.mkdir()
        outside.touch()
        command = ("bash", "-c", _TRIAL, "trial", str(outside), str(listener.getsockname()[1]))
        faults = run(SandboxCommand(workspace, skill, command)).output.splitlines()
        if outside.read_text():
            faults.append("wrote outside the workspace")
        if not (workspace / "new").exists():
            faults.append("could not write to the workspace")
    return faults
