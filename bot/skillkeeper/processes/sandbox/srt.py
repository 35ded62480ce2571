"""The macOS sandbox: Seatbelt, through `srt` (npm: @anthropic-ai/sandbox-runtime)."""

import json
import os
import re
import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from skillkeeper.errors import ReplyError, UsageError
from skillkeeper.processes.child import Finished, both_ends, run_child
from skillkeeper.processes.sandbox.aliases import with_aliases, with_real_paths
from skillkeeper.processes.sandbox.folders import scratch_folder
from skillkeeper.processes.sandbox.links import link_beside
from skillkeeper.processes.sandbox.srt_settings import settings
from skillkeeper.processes.sandbox.terms import (
    ENV,
    KILLED,
    LENT_PROGRAMS,
    MAX_FILE_BYTES,
    SKILL_DIR,
    WORKSPACE,
    SandboxCommand,
)
from skillkeeper.processes.sandbox.trial import faults_of
from skillkeeper.processes.sandbox.watchdog import Watchdog
from skillkeeper.redaction import redacted

INSTALL = "Install it with `npm install -g @anthropic-ai/sandbox-runtime@0.0.78`."


class _Scratch:
    """One command's own folders. It cannot see the folder that holds them."""

    def __init__(self, root: Path, order: SandboxCommand) -> None:
        self.root, self.settings, self.leader = root, root / "settings.json", root / "leader"
        self.programs, self.tmp, self.marks = root / "bin", order.tmp or root / "tmp", root / "marks"
        for folder in (self.programs, self.tmp, self.marks):
            folder.mkdir(exist_ok=True)
        self.leader.touch()
        self.path = f"{self.programs}:/opt/homebrew/bin:/usr/local/bin:/usr/bin:/bin"
        self.linked = link_beside(order.workspace, order.mounts, self.path)
        # The `python3` of macOS is a stub that may ask to install Xcode.
        for name in ("python", "python3"):
            (self.programs / name).symlink_to(Path(sys.executable).resolve())


def run(order: SandboxCommand) -> Finished:
    tmp = order.tmp and _plain(order.tmp)
    order = replace(order, workspace=_plain(order.workspace), skill=_plain(order.skill), tmp=tmp)
    with scratch_folder("srt-") as folder:
        scratch = _Scratch(_plain(folder), order)
        watchdog = Watchdog(scratch.leader)
        with watchdog.watching():
            done = _launch(order, scratch)
        if watchdog.complaint:
            done = Finished(KILLED, done.output, f"{done.errors}\n[stopped: {watchdog.complaint}]")
        else:
            done = replace(done, status=_status(done, scratch))
    aliases = _aliases(order, scratch)
    return Finished(done.status, with_aliases(done.output, aliases), with_aliases(done.errors, aliases))


def probe() -> None:
    try:
        faults = faults_of(run)
    except (ReplyError, OSError) as error:
        raise UsageError(f"The sandbox does not start. {getattr(error, 'cause', error)}", INSTALL) from error
    if faults:
        raise UsageError(
            f"The sandbox `srt` is not fit for use: a trial command {', '.join(faults)}.", INSTALL
        )


def _launch(order: SandboxCommand, scratch: _Scratch) -> Finished:
    """Output goes to files that the command may look at: under Seatbelt, `fstat` of any other can fail."""
    command = _prepared(order, scratch)
    wrapper = f'echo $$ > {scratch.leader}; exec "$@" >> {scratch.marks}/out 2>> {scratch.marks}/err'
    path = f"/usr/bin:/bin:{os.environ['PATH']}"
    # Opened first, since the command could put a link in their place.
    with (scratch.marks / "out").open("w+b") as output, (scratch.marks / "err").open("w+b") as errors:
        status = run_child(
            ["/bin/sh", "-c", wrapper, "sh", *command],
            # Not the workspace: below its own folder, srt forbids writing .git/config and the like.
            cwd=scratch.programs,
            env={"PATH": path, "HOME": str(scratch.tmp), "TMPDIR": str(scratch.root)},
            stdin=with_real_paths(order.stdin, order.workspace, order.skill, order.tmp),
            timeout_s=order.timeout_s,
            max_bytes=order.max_bytes,
            stop_when=order.stop_when,
        ).status
        return Finished(status, both_ends(output, order.max_bytes), both_ends(errors, order.max_bytes))


def _prepared(order: SandboxCommand, scratch: _Scratch) -> list[str]:
    srt, script = _srt(), scratch.programs / ".command"
    script.write_text(_script(order, scratch), encoding="utf-8", errors="replace")
    readable = [order.skill, scratch.programs, *scratch.linked.readable]
    rules = settings(srt, readable, [order.workspace, scratch.tmp, scratch.marks])
    scratch.settings.write_text(json.dumps(rules))
    return [str(srt), "--settings", str(scratch.settings), "-c", f"/bin/bash {script}"]


def _script(order: SandboxCommand, scratch: _Scratch) -> str:
    """`env -i` drops what srt adds to the environment, the password of its proxy included."""
    env = ENV | {
        "PATH": scratch.path,
        **scratch.linked.env,
        **dict.fromkeys(("HOME", "TMPDIR"), scratch.tmp),
        "CLAUDE_SKILL_DIR": order.skill,
    }
    words = [f"{name}={value}" for name, value in env.items()]
    words += [with_real_paths(word, order.workspace, order.skill, order.tmp) for word in order.command]
    return (
        f"ulimit -c 0 -f {MAX_FILE_BYTES >> 10} && cd {order.workspace} && : > {scratch.marks}/started &&\n"
        f"/usr/bin/env -i {shlex.join(words)} && : > {scratch.marks}/succeeded\n"
    )


def _status(done: Finished, scratch: _Scratch) -> int | None:
    """srt exits with 1 when it fails itself, and with 0 when a signal ends the command."""
    if done.status is None:
        return None
    if done.status < 0 or not os.path.lexists(scratch.marks / "started"):
        said = redacted(done.errors).strip()[-300:].rstrip(".") or f"exit status {done.status}"
        raise ReplyError(f"`srt` did not run the command: {said}.", INSTALL, "machine")
    return done.status or (0 if os.path.lexists(scratch.marks / "succeeded") else KILLED)


def _aliases(order: SandboxCommand, scratch: _Scratch) -> dict[Path, str]:
    aliases = {scratch.tmp: "/tmp", scratch.programs: LENT_PROGRAMS, scratch.root: "/"}
    if order.skill != order.workspace and order.skill.is_relative_to(order.workspace.parent):
        aliases[order.workspace.parent] = "/"
    return aliases | scratch.linked.aliases | {order.skill: SKILL_DIR, order.workspace: WORKSPACE}


def _plain(folder: Path) -> Path:
    """These paths go into commands unquoted, and srt reads `*`, `?` and `[` as patterns."""
    if not re.fullmatch(r"[\w/.+@-]+", str(real := folder.resolve())):
        raise UsageError(
            f"The sandbox cannot work in {real}.", "Set TMPDIR to a path of letters, digits and dashes."
        )
    return real


def _srt() -> Path:
    if found := shutil.which("srt"):
        return Path(found).absolute()
    raise UsageError(
        "Commands written by a model run only in a sandbox, and `srt` is not installed.", INSTALL
    )
