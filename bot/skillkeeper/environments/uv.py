"""Python packages, through uv. Nothing that a package holds is run here."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from skillkeeper.environments.installer import (
    InstallLimits,
    Lockfile,
    Refusal,
    bytes_below,
    too_large,
)
from skillkeeper.environments.interpreters import OWN_PYTHON, Interpreters
from skillkeeper.environments.packages import Dependency, Package, Registry
from skillkeeper.environments.releases import first_choice, not_held_back, passed_over, wheels_only
from skillkeeper.environments.site_packages import commands_of, lend_pip, precompile
from skillkeeper.environments.uv_command import refusal_in, run_uv, uv_env

# A wheel unpacks to about three times its size.
UNPACKED_PER_BYTE = 3


@dataclass
class Uv:
    interpreters: Interpreters
    python: str = ""
    """The versions that the skill asks for, such as `>=3.12`."""
    registry: Registry = "python"

    def settings(self) -> object:
        indexes = {name: value for name, value in uv_env().items() if "INDEX" in name}
        return self.python, OWN_PYTHON, self.interpreters.may_fetch, indexes

    def resolve(self, needs: Sequence[Dependency], limits: InstallLimits) -> Lockfile:
        declared = {need.name for need in needs}
        choice = first_choice(self.interpreters, self.python, needs, limits)
        if choice.wheel_bytes * UNPACKED_PER_BYTE > limits.max_bytes:
            raise too_large(limits)
        choice, newer = not_held_back(self.interpreters, self.python, choice, needs, limits)
        newer |= passed_over(choice, [need for need in needs if need.name not in newer], limits)
        packages = tuple(
            Package("python", name, version, name in declared, newer.get(name, ""))
            for name, version in choice.versions.items()
        )
        # Names and versions only: a lock's addresses may hold a password, and the cache may be shared.
        pins = "".join(f"{each.name}=={each.version}\n" for each in packages)
        return Lockfile(packages=packages, files={"requirements.txt": pins}, runtime=choice.python)

    def install(self, lock: Lockfile, folder: Path, limits: InstallLimits) -> list[str]:
        done = run_uv(
            ["venv", "--relocatable", "--no-project", "--python", lock.runtime, str(folder)], limits
        )
        if not done.status and (pins := lock.files["requirements.txt"]):
            options = ["--no-deps", *wheels_only(limits), "--python", str(folder / "bin/python"), "-r"]
            done = run_uv(["pip", "install", *options], limits, pins, is_watched=True)
        if done.status:
            refusal = refusal_in(done.errors)
            raise refusal if refusal.kind == "outage" else Refusal(refusal.why, "passing")
        if bytes_below(str(folder)) > limits.max_bytes:  # what was downloaded earlier was not counted
            raise too_large(limits)
        [site] = folder.glob("lib/*/site-packages")
        lend_pip(site, Path(lock.runtime))
        precompile(site, lock.runtime)
        return commands_of(site, [each for each in lock.packages if each.is_declared])
