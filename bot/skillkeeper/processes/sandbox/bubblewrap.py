"""The Linux sandbox."""

import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

from skillkeeper.errors import ReplyError, UsageError
from skillkeeper.processes.child import Finished, run_child
from skillkeeper.processes.sandbox.terms import (
    ENV,
    KILLED,
    LENT_PROGRAMS,
    MAX_FILE_BYTES,
    MAX_MEMORY_BYTES,
    MAX_PROCESSES,
    SKILL_DIR,
    SYSTEM,
    TMP,
    WORKSPACE,
    SandboxCommand,
)
from skillkeeper.redaction import redacted


def run(order: SandboxCommand) -> Finished:
    jail = [
        *("--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL"),
        *("--hostname", "sandbox", "--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev"),
        *("--size", str(MAX_FILE_BYTES), "--tmpfs", "/dev/shm", "--remount-ro", "/dev"),
        *(*_tmp(order), *_programs()),
        *(*_mounted(order), "--bind", str(order.workspace), WORKSPACE),
        *("--remount-ro", "/", "--chdir", WORKSPACE),
    ]
    limits = [f"--data={MAX_MEMORY_BYTES}", f"--fsize={MAX_FILE_BYTES}", f"--nproc={MAX_PROCESSES}"]
    # By its full name, since a package could put another on PATH.
    prlimit = shutil.which("prlimit", path=ENV["PATH"]) or "prlimit"
    with tempfile.NamedTemporaryFile(prefix="skillkeeper-") as report:
        crowded = False

        def must_stop() -> bool:
            nonlocal crowded
            crowded = crowded or _processes_in(Path(report.name)) > MAX_PROCESSES
            return crowded or bool(order.stop_when and order.stop_when())

        reporting = ["/bin/sh", "-c", 'exec "$@" 9>"$0"', report.name, _bubblewrap(), "--json-status-fd", "9"]
        # bwrap itself gets the clean environment: with --clearenv, ours would stay in /proc/1/environ.
        done = run_child(
            [*reporting, *jail, prlimit, *limits, "--core=0", "--", *order.command],
            cwd=Path("/"),
            env=ENV | order.mounts.env(ENV["PATH"]),
            stdin=order.stdin,
            timeout_s=order.timeout_s,
            max_bytes=order.max_bytes,
            stop_when=must_stop,
        )
        if crowded:
            said = f"{done.errors}\n[stopped: it started over {MAX_PROCESSES} processes]"
            return Finished(KILLED, done.output, said)
        # Its own failures have status 1, as a command's do. It reports the exit only of one that ran.
        if done.status is not None and b"exit-code" not in report.read():
            said = redacted(done.errors).strip()[-300:].rstrip(".") or f"status {done.status}"
            raise ReplyError(
                f"The sandbox failed: {said}.", "Check the machine's memory and limits.", "machine"
            )
    return done


def probe() -> None:
    try:
        with tempfile.TemporaryDirectory() as folder:
            tried = run(SandboxCommand(Path(folder), Path(folder), ("bash", "-c", "true")))
        fault = "" if tried.status == 0 else tried.errors.strip() or f"status {tried.status}"
    except (ReplyError, OSError) as error:
        fault = getattr(error, "cause", str(error)).removeprefix("The sandbox failed: ").rstrip(".")
    if fault:
        raise UsageError(
            f"The sandbox does not start: {fault}.",
            "It needs bubblewrap 0.8 or later and user namespaces; on Ubuntu 24.04, run "
            "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`.",
        )


def _processes_in(report: Path) -> int:
    """Counted in the sandbox's own /proc, since the kernel does not hold root to `--nproc`."""
    with suppress(OSError, ValueError, LookupError):
        first = json.loads(report.read_text().partition("\n")[0])["child-pid"]
        if (proc := Path(f"/proc/{first}/root/proc")).stat().st_dev != Path("/proc").stat().st_dev:
            return sum(name.isdigit() for name in os.listdir(proc))  # noqa: PTH208 - names only
    return 0


def _tmp(order: SandboxCommand) -> Iterator[str]:
    small = ("--size", str(MAX_FILE_BYTES), "--tmpfs")
    yield from ("--bind", str(order.tmp), TMP) if order.tmp else (*small, TMP)
    # bwrap makes the folders that it mounts on, and would follow a link that an earlier command put there.
    lent = (*order.mounts.in_place, Path(sys.base_prefix, "bin"))
    for name in sorted({path.parts[2] for path in lent if Path(TMP) in path.parent.parents}):
        yield from (*small, f"{TMP}/{name}")


def _mounted(order: SandboxCommand) -> Iterator[str]:
    mounts = order.mounts
    folders = {str(path): path for path in mounts.in_place} | dict(mounts.folders)
    folders[mounts.skill_at] = order.skill
    if SKILL_DIR not in mounts.links:
        folders[SKILL_DIR] = order.skill
    for inside, outside in folders.items():
        yield from ("--ro-bind", str(outside), inside)
    for link, target in mounts.links.items():
        yield from ("--symlink", target, link)


def _bubblewrap() -> str:
    if found := shutil.which("bwrap"):
        return found
    raise UsageError(
        "Commands written by a model run only in a sandbox, and bubblewrap (`bwrap`) is not installed.",
        "Install it on Linux (`sudo apt-get install bubblewrap`).",
    )


@cache
def _programs() -> list[str]:
    """Skills say both `python` and `python3`. A system with neither is lent the one that runs us."""
    folders, python = list(SYSTEM), shutil.which("python3", path=ENV["PATH"])
    if python is None:
        folders += [f"{sys.base_prefix}/bin", f"{sys.base_prefix}/lib"]
        python = str(Path(sys.executable).resolve())
    mounts = [word for folder in folders for word in ("--ro-bind-try", folder, folder)]
    links = [
        word for name in ("python", "python3") for word in ("--symlink", python, f"{LENT_PROGRAMS}/{name}")
    ]
    return [*mounts, *links]
