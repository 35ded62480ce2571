"""What a command gets from every kind of sandbox: its folders, environment and limits."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

WORKSPACE = "/workspace"
TMP = "/tmp"
SKILL_DIR = "/skill"
REPOSITORY = "/repository"
LENT_PROGRAMS = "/opt/bin"
TIMEOUT_S = 60
MAX_OUTPUT_BYTES = 16_000
MAX_MEMORY_BYTES = 2 << 30
MAX_FILE_BYTES = 256 << 20
MAX_PROCESSES = 256
KILLED = 137

# Not all of /usr or /etc: checkouts live in /usr/src, and credentials in /etc.
SYSTEM = (
    *(f"/usr/{name}" for name in ("bin", "sbin", "lib", "lib64", "libexec", "share", "include")),
    *("/usr/local/bin", "/usr/local/lib", "/bin", "/sbin", "/lib", "/lib64"),
    *("/etc/alternatives", "/etc/ld.so.cache"),
)
ENV = {
    "PATH": f"/usr/local/bin:/usr/bin:/bin:{LENT_PROGRAMS}",
    "HOME": TMP,
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "CLAUDE_SKILL_DIR": SKILL_DIR,
}


@dataclass(frozen=True)
class Mounts:
    """What a command may read besides the system and the skill. Strings are paths as it sees them."""

    folders: Mapping[str, Path] = field(default_factory=dict)
    skill_at: str = SKILL_DIR
    """The skill's place among `folders`, where it covers what was there."""
    links: Mapping[str, str] = field(default_factory=dict)
    in_place: tuple[Path, ...] = ()
    """Programs that work only from where they were installed."""
    path: tuple[str, ...] = ()
    """Put at the front of PATH."""
    path_variables: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)

    @property
    def readable(self) -> list[Path]:
        return [each.resolve() for each in (*self.folders.values(), *self.in_place)]

    def env(self, further_path: str, root: Path | str = "") -> dict[str, str]:
        """`root` is where the folders are linked, if they cannot be mounted."""
        return {
            **self.variables,
            **{name: f"{root}{path}" for name, path in self.path_variables.items()},
            "PATH": ":".join([*(f"{root}{folder}" for folder in self.path), further_path]),
        }


@dataclass(frozen=True)
class SandboxCommand:
    """One command to run."""

    workspace: Path
    skill: Path
    command: tuple[str, ...]
    stdin: str = ""
    timeout_s: float = TIMEOUT_S
    max_bytes: int = MAX_OUTPUT_BYTES
    mounts: Mounts = field(default_factory=Mounts)
    tmp: Path | None = None
    """What it knows as /tmp. Without it, it gets a folder that ends with it."""
    stop_when: Callable[[], bool] | None = None
