"""Finishing a virtual environment, without running any of its code."""

import re
from collections.abc import Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from skillkeeper.environments.packages import Package
from skillkeeper.processes.child import run_child


def lend_pip(site: Path, python: Path) -> None:
    """With it, a skill's `pip install` finds its packages already there. pip runs from its wheel."""
    wheels = [
        *python.parent.parent.glob("lib/*/ensurepip/_bundled/pip-*.whl"),
        *Path("/usr/share/python-wheels").glob("pip-*.whl"),
    ]
    (site / "_pip.pth").write_text("".join(f"{wheel}\n" for wheel in wheels[:1]))


def precompile(site: Path, python: str) -> None:
    """The sandbox cannot keep bytecode. `python` is the bare one: a venv's would run `.pth` files."""
    options = ["-qq", "-j0", "-x", "/tests?/", "--invalidation-mode", "unchecked-hash"]
    run_child(
        [python, "-I", "-S", "-m", "compileall", *options, str(site)],
        env={},
        stdin="",
        timeout_s=30,
        max_bytes=0,
    )


def commands_of(site: Path, declared: Sequence[Package]) -> list[str]:
    names = {each.name for each in declared}
    return [
        found
        for record in site.glob("*.dist-info/RECORD")
        if canonicalize_name(record.parent.name.partition("-")[0]) in names
        for found in re.findall(r"(?m)^(?:\.\./)+bin/([^/,]+),", record.read_text(errors="replace"))
    ]
