"""What `srt` lets a command do. Left to itself it would let it read every file."""

import sys
from collections.abc import Sequence
from pathlib import Path

from skillkeeper.processes.sandbox.terms import SYSTEM

_HOMEBREW = ("bin", "lib", "opt", "share", "Cellar", "Frameworks")
# Not all of /System: /System/Volumes/Data is another name for the user's files.
_MACOS = (
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes", "/Library/Apple"),
    *("/Library/Developer/CommandLineTools", "/Applications/Xcode.app", "/Library/Frameworks"),
    *(f"{prefix}/{name}" for prefix in ("/opt/homebrew", "/usr/local") for name in _HOMEBREW),
    *(f"/private/var/{name}" for name in ("select", "db/dyld", "db/timezone", "db/xcode_select_link")),
    "/var",  # only the link of that name: srt does not resolve it, and the kernel matches resolved paths
    *(f"/dev/{name}" for name in ("null", "zero", "random", "urandom", "fd", "stdin", "stdout", "stderr")),
    "/dev/dtracehelper",
)
# srt adds these to every list of writable paths.
_UNASKED = ("/tmp/claude", "/private/tmp/claude", "/dev/tty")


def settings(srt: Path, readable: Sequence[Path], writable: Sequence[Path]) -> dict[str, object]:
    python = [Path(sys.base_prefix, name).resolve() for name in ("bin", "lib", "Python", "Resources")]
    # On Linux, srt starts a helper of its own inside the sandbox.
    system = _MACOS if sys.platform == "darwin" else [srt.resolve().parent.parent / "vendor" / "seccomp"]
    return {
        "network": {"allowedDomains": [], "deniedDomains": ["*"]},
        "filesystem": {
            "denyRead": ["/", "/sys"],  # on Linux, srt leaves /sys out of `/`
            "allowRead": [str(path) for path in (*SYSTEM, *system, *python, *readable, *writable)],
            "allowWrite": [str(path) for path in writable],
            "denyWrite": _UNASKED,
        },
    }
