"""What a command gets from every kind of sandbox: its folders, environment and limits."""

from dataclasses import dataclass
from pathlib import Path

WORKSPACE = "/workspace"
SKILL_DIR = "/skill"
LENT_PROGRAMS = "/opt/bin"
TIMEOUT_S = 60
MAX_OUTPUT_BYTES = 16_000
MAX_MEMORY_BYTES = 2 << 30
MAX_FILE_BYTES = 256 << 20
MAX_PROCESSES = 256

# Not all of /usr or /etc: checkouts live in /usr/src, and credentials in /etc.
SYSTEM = (
    *(f"/usr/{name}" for name in ("bin", "sbin", "lib", "lib64", "libexec", "share", "include")),
    *("/usr/local/bin", "/usr/local/lib", "/bin", "/sbin", "/lib", "/lib64"),
    *("/etc/alternatives", "/etc/ld.so.cache"),
)
ENV = {
    "PATH": f"/usr/local/bin:/usr/bin:/bin:{LENT_PROGRAMS}",
    "HOME": "/tmp",
    "LANG": "C.UTF-8",
    "TZ": "UTC",
    "CLAUDE_SKILL_DIR": SKILL_DIR,
}


@dataclass(frozen=True)
class Order:
    """One command to run."""

    workspace: Path
    skill: Path
    command: tuple[str, ...]
    stdin: str = ""
    timeout_s: float = TIMEOUT_S
    max_bytes: int = MAX_OUTPUT_BYTES
