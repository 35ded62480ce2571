"""Which Python, and which release of each package, a skill is given."""

import os
import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from skillkeeper.environments.installer import (
    InstallLimits,
    Refusal,
    unanswered,
)
from skillkeeper.environments.interpreters import OWN_PYTHON, Interpreters
from skillkeeper.environments.packages import Dependency
from skillkeeper.environments.uv_command import refusal_in, run_uv
from skillkeeper.processes.child import Finished

# Asked only to learn whether an older Python holds a package back.
_RECENT_MINOR = 14


@dataclass(frozen=True)
class ReleaseChoice:
    python: str
    minor: int
    versions: dict[str, str]
    wheel_bytes: int


def first_choice(
    interpreters: Interpreters, wanted: str, needs: Sequence[Dependency], limits: InstallLimits
) -> ReleaseChoice:
    python = interpreters.meeting(wanted, limits) or OWN_PYTHON
    try:
        return _choose(needs, python, limits)
    except Refusal as refusal:
        if not refusal.python or not (newer := interpreters.meeting(f">={refusal.python}", limits)):
            raise
        return _choose(needs, newer, limits)


def not_held_back(
    interpreters: Interpreters,
    wanted: str,
    choice: ReleaseChoice,
    needs: Sequence[Dependency],
    limits: InstallLimits,
) -> tuple[ReleaseChoice, dict[str, str]]:
    """For an old Python, uv quietly takes an old release. Also returns those that stay out of reach."""
    newer: dict[str, str] = {}
    with suppress(Refusal):
        latest = _choose(needs, choice.python, limits, "--python-version", f"3.{_RECENT_MINOR}").versions
        while newer := {
            name: latest[name]
            for name in {need.name for need in needs} & latest.keys() & choice.versions.keys()
            if Version(latest[name]) > Version(choice.versions[name])
        }:
            versions = SpecifierSet(wanted) & f">=3.{choice.minor + 1},<3.{_RECENT_MINOR + 1}"
            if not (python := interpreters.meeting(str(versions), limits)):
                break
            choice = _choose(needs, python, limits)
    return choice, newer


def passed_over(choice: ReleaseChoice, needs: Sequence[Dependency], limits: InstallLimits) -> dict[str, str]:
    """The later releases that uv did not take. For want of a wheel it goes back as far as it must.

    A package from an earlier series is refused, since its faults would be taken for the skill's.
    """
    later = {}
    for name in dict.fromkeys(need.name for need in needs if need.name in choice.versions):
        own, version = [need for need in needs if need.name == name], choice.versions[name]
        above = [*own, Dependency("python", name, f">{version}")]
        # By default uv would fall back on a beta of the next major version.
        done = _compile(above, choice.python, limits, "--no-deps", "--prerelease", "explicit")
        said = " ".join(done.errors.split())
        if not done.status:
            later[name] = tomllib.loads(done.output)["packages"][0]["version"]
        elif "no usable wheels" in said:
            named = re.findall(rf"{re.escape(name)}(?:\[\S*\])?(?:==|>=)([\d.]*\d)(?![\w.])", said)
            later[name] = max([version, *named], key=Version)
        # Where the skill's other packages hold it back, its users get the same.
        if (
            _series(later.get(name, version)) != _series(version)
            and _choose(own, choice.python, limits).versions[name] == version
        ):
            raise Refusal(f"can be had as wheels only in the old release {version}")
    return {name: version for name, version in later.items() if version != choice.versions[name]}


def _series(version: str) -> tuple[int, bool]:
    """The major version. 0.0.x, which often only reserves a name, is a series of its own."""
    parsed = Version(version)
    return parsed.major, not parsed.major and not parsed.minor


def _compile(needs: Sequence[Dependency], python: str, limits: InstallLimits, *options: str) -> Finished:
    arguments = ["pip", "compile", "--format", "pylock.toml", "--no-header", "--python", python, *options]
    is_brief = limits.answer_within_s and "UV_HTTP_TIMEOUT" not in os.environ
    env = {"UV_HTTP_TIMEOUT": str(limits.answer_within_s)} if is_brief else None
    done = run_uv([*arguments, *wheels_only(limits)], limits, "\n".join(need.spec for need in needs), env=env)
    if is_brief and done.status and "timed out" in done.errors:
        raise unanswered(limits)
    return done


def _choose(needs: Sequence[Dependency], python: str, limits: InstallLimits, *options: str) -> ReleaseChoice:
    done = _compile(needs, python, limits, *options)
    if done.status:
        raise refusal_in(done.errors)
    lock = tomllib.loads(done.output)
    chosen = lock.get("packages", [])
    sizes = (max((wheel.get("size", 0) for wheel in each.get("wheels", ())), default=0) for each in chosen)
    minor = int(lock["requires-python"].split(".")[1])
    return ReleaseChoice(python, minor, {each["name"]: each["version"] for each in chosen}, sum(sizes))


def wheels_only(limits: InstallLimits) -> list[str]:
    return ["--only-binary", ":all:", "--exclude-newer", limits.cutoff]
