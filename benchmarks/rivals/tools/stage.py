"""What a tool is given for one arm, and the watched process that it runs in."""

import os
import re
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from skillkeeper.errors import OutsideError
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill

from ..meter import Meter
from ..records import Arm

_INHERITED = ("PATH", "HOME", "LANG", "TMPDIR", "HF_HOME")


@dataclass(frozen=True)
class Installation:
    python: Path
    """An interpreter that has both rivals."""
    skillopt_source: Path


@dataclass
class Stage:
    arm: Arm
    skill: Skill
    cases: Sequence[Case]
    references: Mapping[str, str]
    meter: Meter
    meter_url: str
    folder: Path
    installation: Installation
    best: list[tuple[float, Skill]] = field(default_factory=list)
    """Each skill that the tool would have handed over, with the time on the meter's clock."""
    wall_s: float = 0
    peak_mb: float = 0
    cpu_s: float = 0

    @property
    def repository(self) -> Path:
        return self.folder / "repository"

    def launch(self, command: Sequence[object], env: Mapping[str, str], stop: Callable[[], bool]) -> int:
        """Starts the clock, and runs the tool in a clean environment until it ends or `stop` holds."""
        env = {**{name: os.environ[name] for name in _INHERITED if name in os.environ}, **env}
        with (self.folder / "stdout").open("w") as out, (self.folder / "stderr").open("w") as errors:
            self.meter.restart_clock()
            child = subprocess.Popen(
                [*map(str, command)], cwd=self.folder, env=env, stdout=out, stderr=errors
            )
            try:
                while child.returncode is None and not (stop() or self.meter.outage):
                    self.peak_mb, self.cpu_s = max(self.peak_mb, _peak_mb(child.pid)), _cpu_s(child.pid)
                    with suppress(subprocess.TimeoutExpired):
                        child.wait(0.05)
            finally:
                self.wall_s = self.meter.clock()
                child.kill()
        if self.meter.outage:
            raise self.failure(self.meter.outage)
        return child.wait()

    def failure(self, cause: str) -> OutsideError:
        return OutsideError(f"{self.arm.name} has no result. {cause}.", f"See {self.folder / 'stderr'}.")


def _peak_mb(pid: int) -> float:
    """From /proc, since the figure that `wait` gives starts at the parent's size."""
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def _cpu_s(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
