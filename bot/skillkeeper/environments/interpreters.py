"""Finding a Python of the version that is needed."""

import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from packaging.specifiers import SpecifierSet

from skillkeeper.cache.use import locked
from skillkeeper.environments.installer import (
    InstallLimits,
    Refusal,
)
from skillkeeper.environments.store import interpreters_folder
from skillkeeper.environments.uv_command import run_uv

OWN_VERSION = ".".join(map(str, sys.version_info[:3]))
OWN_PYTHON = str(Path(sys.base_prefix, "bin", f"python3.{sys.version_info.minor}").resolve())


class Interpreters:
    def __init__(self, may_fetch: bool) -> None:
        self.may_fetch = may_fetch
        self._found: dict[str, str | None] = {}

    def meeting(self, versions: str, limits: InstallLimits) -> str | None:
        """Ours if it will do, then one of the user's, then one that uv fetches."""
        if OWN_VERSION in SpecifierSet(versions):
            return OWN_PYTHON
        ours = {"UV_PYTHON_INSTALL_DIR": str(interpreters_folder())}
        with locked("interpreters", "a download of Python"):
            if versions not in self._found:
                found = _find(versions, limits, {}) or _find(versions, limits, ours)
                if not found and self.may_fetch and _fetch(versions, limits, ours):
                    found = _find(versions, limits, ours)
                self._found[versions] = found
            return self._found[versions]


def _fetch(versions: str, limits: InstallLimits, env: dict[str, str]) -> bool:
    # A download that hangs must leave time for the packages.
    briefly = replace(limits, timeout_s=limits.seconds_left / 4, started=time.monotonic())
    with suppress(Refusal):
        # It was not found, so a copy that uv believes it has is damaged.
        return (
            run_uv(["python", "install", "--no-bin", "--reinstall", versions], briefly, env=env).status == 0
        )
    return False


def _find(versions: str, limits: InstallLimits, env: dict[str, str]) -> str | None:
    done = run_uv(
        ["python", "find", "--system", "--no-project", "--resolve-links", versions], limits, env=env
    )
    return None if done.status else done.output.strip()
