"""What uv and npm have in common: the limits that they run under, and how they refuse."""

import os
import re
import shutil
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Literal, Protocol

from skillkeeper.environments.packages import Dependency, Package, Registry
from skillkeeper.processes.child import Finished, run_child
from skillkeeper.progress import counted
from skillkeeper.records import Record
from skillkeeper.redaction import redacted

NO_PYTHON = "could not be found or fetched"
MIN_FREE_BYTES = 1 << 30
_NETWORK_SETTINGS = r"PATH|HOME|XDG_CONFIG_\w+|NETRC|SSL_CERT_\w+|(HTTPS?|ALL|NO)_PROXY"


@dataclass(frozen=True)
class InstallLimits:
    before: date
    """Only what was released before this day began, in UTC."""
    max_bytes: int
    timeout_s: float
    answer_within_s: int | None = None
    """For a forecast, which gives up on a silent registry sooner than an install does."""
    started: float = field(default_factory=time.monotonic)

    @property
    def cutoff(self) -> str:
        return f"{self.before.isoformat()}T00:00:00Z"

    @property
    def seconds_left(self) -> float:
        return self.started + self.timeout_s - time.monotonic()


@dataclass
class Refusal(Exception):
    why: str
    kind: Literal["lasting", "passing", "outage"] = "lasting"
    """`passing` may be over by the next run. So may an `outage`, which is of the whole registry."""
    unknown: str = ""
    """A name that the registry does not have."""
    python: str = ""
    """The oldest Python with which it might do."""


class Lockfile(Record):
    packages: tuple[Package, ...]
    files: dict[str, str]
    """All that the installer needs in order to install just these."""
    runtime: str = ""
    """The interpreter that they were chosen for."""


class Installer(Protocol):
    registry: Registry

    def settings(self) -> object:
        """What, besides the needs and the limits, decides the lock."""

    def resolve(self, needs: Sequence[Dependency], limits: InstallLimits) -> Lockfile: ...

    def install(self, lock: Lockfile, folder: Path, limits: InstallLimits) -> list[str]:
        """Returns the commands of the declared packages."""


def inherited(pattern: str) -> dict[str, str]:
    """The user's settings for reaching a registry. Keys and tokens for anything else stay behind."""
    wanted = re.compile(f"{_NETWORK_SETTINGS}|{pattern}", re.IGNORECASE)
    return {name: value for name, value in os.environ.items() if wanted.fullmatch(name)}


def run_limited(
    command: Sequence[str],
    env: Mapping[str, str],
    cwd: Path,
    limits: InstallLimits,
    growing: Path | None = None,
) -> Finished:
    """Stops the command when it is late, or has added too much to the folder `growing`."""
    earlier = {str(each) for each in growing.glob("*/*")} if growing else set()
    refusals: list[Refusal] = []

    def must_stop() -> bool:
        if growing and bytes_below(str(growing), earlier) > limits.max_bytes:
            refusals.append(too_large(limits))
        elif growing and shutil.disk_usage(growing).free < MIN_FREE_BYTES:
            refusals.append(Refusal("does not fit on the disk", "passing"))
        return bool(refusals)

    if (left := limits.seconds_left) > 0:
        done = run_child(
            command, env=env, stdin="", timeout_s=left, max_bytes=1 << 20, cwd=cwd, stop_when=must_stop
        )
        if refusals or must_stop():
            raise refusals[0]
        if done.status is not None:
            return done
    raise Refusal(f"was not ready within {limits.timeout_s:g} seconds", "passing")


def too_large(limits: InstallLimits) -> Refusal:
    return Refusal(f"would take the environment over the limit of {limits.max_bytes / 1e6:g} MB")


def unreachable() -> Refusal:
    return Refusal("could not be fetched, as the registry cannot be reached", "outage")


def unanswered(limits: InstallLimits) -> Refusal:
    why = f"the registry was silent for {counted(limits.answer_within_s or 0, 'second')}"
    return Refusal(f"could not be looked up, as {why}; a real run waits longer", "outage")


def gist(message: str) -> str:
    """One line, without the addresses, which may be private."""
    plain = re.sub(r"\w+://[^\s`)]+", "the registry", redacted(message))
    return " ".join(re.sub(r"[×╰─▶│├`]", " ", plain).split())[:240].rstrip(".")


def bytes_below(folder: str, skipped: Collection[str] = ()) -> int:
    total = 0
    # Files come and go while the installer works.
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.path not in skipped:
                with suppress(OSError):
                    is_folder = entry.is_dir(follow_symlinks=False)
                    total += bytes_below(entry.path, skipped) if is_folder else os.lstat(entry).st_size
    return total
