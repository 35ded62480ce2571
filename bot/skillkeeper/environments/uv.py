"""Python packages, through uv. Nothing that a package holds is run here."""

import tomllib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from skillkeeper.environments.installer import (
    Limits,
    Lock,
    Refusal,
    bytes_below,
    too_large,
)
from skillkeeper.environments.interpreters import OWN_PYTHON, Interpreters
from skillkeeper.environments.packages import Need, Package, Registry
from skillkeeper.environments.site_packages import commands_of, lend_pip, precompile
from skillkeeper.environments.uv_command import refusal_in, run_uv, uv_env

# A wheel unpacks to about three times its size.
UNPACKED_PER_BYTE = 3
# Asked only to learn whether an older Python holds a package back.
_RECENT_MINOR = 14


@dataclass(frozen=True)
class _Choice:
    python: str
    minor: int
    versions: dict[str, str]
    wheel_bytes: int


@dataclass
class Uv:
    interpreters: Interpreters
    python: str = ""
    """The versions that the skill asks for, such as `>=3.12`."""
    registry: Registry = "python"

    def settings(self) -> object:
        return self.python, OWN_PYTHON, {name: value for name, value in uv_env().items() if "INDEX" in name}

    def resolve(self, needs: Sequence[Need], limits: Limits) -> Lock:
        declared = {need.name for need in needs}
        choice = self._first_choice(needs, limits)
        if choice.wheel_bytes * UNPACKED_PER_BYTE > limits.max_bytes:
            raise too_large(limits)
        choice, newer = self._not_held_back(choice, needs, limits)
        packages = tuple(
            Package("python", name, version, name in declared, newer.get(name, ""))
            for name, version in choice.versions.items()
        )
        # Names and versions only: a lock's addresses may hold a password, and the cache may be shared.
        pins = "".join(f"{each.name}=={each.version}\n" for each in packages)
        return Lock(packages=packages, files={"requirements.txt": pins}, runtime=choice.python)

    def install(self, lock: Lock, folder: Path, limits: Limits) -> list[str]:
        done = run_uv(
            ["venv", "--relocatable", "--no-project", "--python", lock.runtime, str(folder)], limits
        )
        if not done.status and (pins := lock.files["requirements.txt"]):
            options = ["--no-deps", *_wheels_only(limits), "--python", str(folder / "bin/python"), "-r"]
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

    def _first_choice(self, needs: Sequence[Need], limits: Limits) -> _Choice:
        python = self.interpreters.meeting(self.python, limits) or OWN_PYTHON
        try:
            return _choose(needs, python, limits)
        except Refusal as refusal:
            if not refusal.python or not (newer := self.interpreters.meeting(f">={refusal.python}", limits)):
                raise
            return _choose(needs, newer, limits)

    def _not_held_back(
        self, choice: _Choice, needs: Sequence[Need], limits: Limits
    ) -> tuple[_Choice, dict[str, str]]:
        """For an old Python, uv quietly takes an old release. Also returns those that stay out of reach."""
        newer: dict[str, str] = {}
        with suppress(Refusal):
            latest = _choose(needs, choice.python, limits, "--python-version", f"3.{_RECENT_MINOR}").versions
            while newer := {
                name: latest[name]
                for name in {need.name for need in needs} & latest.keys() & choice.versions.keys()
                if Version(latest[name]) > Version(choice.versions[name])
            }:
                versions = SpecifierSet(self.python) & f">=3.{choice.minor + 1},<3.{_RECENT_MINOR + 1}"
                if not (python := self.interpreters.meeting(str(versions), limits)):
                    break
                choice = _choose(needs, python, limits)
        return choice, newer


def _choose(needs: Sequence[Need], python: str, limits: Limits, *options: str) -> _Choice:
    arguments = ["pip", "compile", "--format", "pylock.toml", "--no-header", "--python", python, *options]
    done = run_uv([*arguments, *_wheels_only(limits)], limits, "\n".join(need.spec for need in needs))
    if done.status:
        raise refusal_in(done.errors)
    lock = tomllib.loads(done.output)
    chosen = lock.get("packages", [])
    sizes = (max((wheel.get("size", 0) for wheel in each.get("wheels", ())), default=0) for each in chosen)
    minor = int(lock["requires-python"].split(".")[1])
    return _Choice(python, minor, {each["name"]: each["version"] for each in chosen}, sum(sizes))


def _wheels_only(limits: Limits) -> list[str]:
    return ["--only-binary", ":all:", "--exclude-newer", limits.cutoff]
