"""The programs that a sandbox is lent: the user's own, and stand-ins for installers."""

import shutil
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path

from skillkeeper.cache.folder import remove
from skillkeeper.cache.seals import is_intact, seal
from skillkeeper.cache.use import hold, locked
from skillkeeper.environments.installer import inherited
from skillkeeper.environments.store import root_folder
from skillkeeper.processes.child import run_child
from skillkeeper.processes.sandbox.terms import SYSTEM
from skillkeeper.records import digest

STAND_INS = ("uv", "uvx", "pip", "pip3", "pipx", "npm", "npx", "pnpm", "pnpx", "yarn", "bunx")


def located(name: str) -> Path | None:
    return Path(found).resolve() if (found := shutil.which(name)) else None


@cache
def node_program() -> Path | None:
    """What is on PATH may be a version manager's launcher, which would not work in the sandbox."""
    if (found := located("node")) and installation_of(found):
        done = run_child(
            [str(found), "-p", "process.execPath"],
            env=inherited(r"(VOLTA|ASDF|MISE)_\w+"),
            stdin="",
            timeout_s=20,
            max_bytes=4096,
            cwd=Path("/"),
        )
        return Path(done.output.strip()) if done.status == 0 else None
    return found


def programs_folder(lent: Mapping[str, Path]) -> Path:
    """A folder for PATH."""
    script = files("skillkeeper.environments").joinpath("stand_in.sh").read_bytes()
    folder = root_folder() / "programs" / digest(script, lent)
    hold(folder)
    with locked("programs", "another install"):
        if not is_intact(folder):
            remove(folder)
            folder.mkdir(parents=True)
            (folder / ".stand-in").write_bytes(script)
            (folder / ".stand-in").chmod(0o755)
            for name, target in (dict.fromkeys(STAND_INS, Path(".stand-in")) | dict(lent)).items():
                (folder / name).symlink_to(target)
            seal(folder)
    return folder


def installation_of(program: Path) -> list[Path]:
    """What must be readable for it to run: itself, and the libraries installed beside it."""
    if any(program.is_relative_to(folder) for folder in SYSTEM):
        return []
    libraries = program.parent.parent / "lib"
    is_installed = program.parent.name == "bin" and libraries.is_dir() and libraries.parent != Path.home()
    return [program, libraries] if is_installed else [program]
