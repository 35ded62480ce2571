"""The `local` extra: torch and the libraries built on it, which the default install leaves out."""

import shlex
import sys
from importlib.metadata import PackageNotFoundError, requires, version

from packaging.requirements import Requirement
from uv import find_uv_bin

from skillkeeper.errors import UsageError


def require_local_extra(needed_by: str) -> None:
    """Imports none of it, which would take seconds."""
    wanted = _requirements()
    if missing := [each.name for each in wanted if not _is_installed(each)]:
        # pipx and `uv tool` leave pip out of the environment, and on Linux pip would take a CUDA build.
        command = [find_uv_bin(), "pip", "install", "--python", sys.executable, "--torch-backend", "cpu"]
        command += [f"{each.name}{each.specifier}" for each in wanted]
        raise UsageError(
            f"{needed_by} needs packages of the `local` extra that are not installed: {', '.join(missing)}.",
            f"This installs them, without CUDA: {shlex.join(command)}",
        )


def _requirements() -> list[Requirement]:
    listed = map(Requirement, requires("skillkeeper") or ())
    return [each for each in listed if each.marker and each.marker.evaluate({"extra": "local"})]


def _is_installed(requirement: Requirement) -> bool:
    try:
        return bool(version(requirement.name))
    except PackageNotFoundError:
        return False
