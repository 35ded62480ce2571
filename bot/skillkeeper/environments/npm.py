"""Node packages, through npm. No package's scripts are run."""

import json
import re
import shutil
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from skillkeeper.environments.installer import (
    InstallLimits,
    Lockfile,
    Refusal,
    gist,
    inherited,
    run_limited,
    unanswered,
    unreachable,
)
from skillkeeper.environments.packages import Dependency, Package, Registry
from skillkeeper.environments.store import downloads_folder
from skillkeeper.skills.skill import write_files

_SETTINGS = (
    r"npm_config_(registry|@.*:registry|//.*|(user|global)config|ca(file)?|strict.ssl|\w*proxy|offline|fetch.\w+)"
    r"|NODE_EXTRA_CA_CERTS|NODE_AUTH_TOKEN|NPM_TOKEN"
)
# Older versions of npm pass over the `allow` settings; for them `git=false` and the check of the lock remain.
_OPTIONS = (
    *("--ignore-scripts", "--git=false", "--allow-git=none", "--allow-remote=none", "--json"),
    *(
        "--no-audit",
        "--no-fund",
        "--no-update-notifier",
        "--omit-lockfile-registry-resolved",
        "--logs-max=0",
        "--loglevel=warn",
        "--package-lock",
        "--lockfile-version=3",
    ),
)
_UNREACHABLE = r"ECONN\w+|ENOTFOUND|EAI_AGAIN|E\w*TIME\w*OUT|E\w+UNREACH|ENOTCACHED|\w*CERT\w*"
_NOT_FROM_THE_REGISTRY = "depends on a package from outside the registry"


@dataclass
class Npm:
    registry: Registry = "node"

    def settings(self) -> object:
        return {name: value for name, value in inherited(_SETTINGS).items() if "registry" in name.lower()}

    def resolve(self, needs: Sequence[Dependency], limits: InstallLimits) -> Lockfile:
        _require_an_answer(limits)
        named = [need for need in needs if not need.is_command]
        if not named:
            return self._lock(needs, limits)
        provided = _commands(lock := self._lock(named, limits))
        further = [need for need in needs if need.is_command and need.name not in provided]
        return self._lock([*named, *further], limits) if further else lock

    def _lock(self, needs: Sequence[Dependency], limits: InstallLimits) -> Lockfile:
        wanted = {need.name: need.versions[1:] or "latest" for need in reversed(needs)}
        lock, warnings = _locked(wanted, limits)
        # Given `*`, npm takes the last release for this version of Node, without saying so.
        too_new = re.findall(r"EBADENGINE +package: '(\S+)@(\S+)'", warnings)
        if newer := {name: version for name, version in too_new if wanted.get(name) == "latest"}:
            lock, _ = _locked(wanted | dict.fromkeys(newer, "*"), limits)
        entries = {path: entry for path, entry in lock["packages"].items() if path}
        if any("resolved" in entry for entry in entries.values()):
            raise Refusal(_NOT_FROM_THE_REGISTRY)
        # `npm ci` would look a tag up again.
        pins = {name: entries[f"node_modules/{name}"]["version"] for name in sorted(wanted)}
        lock["packages"][""] = manifest = {"name": "environment", "dependencies": pins}
        packages = [
            Package("node", name, version, True, newer.get(name, "") * (newer.get(name) != version))
            for name, version in pins.items()
        ]
        packages += [
            Package("node", path.rpartition("node_modules/")[2], entry.get("version", ""), False)
            for path, entry in entries.items()
            if _name_at(path) not in pins
        ]
        files = {"package.json": json.dumps(manifest), "package-lock.json": json.dumps(lock)}
        return Lockfile(packages=tuple(dict.fromkeys(packages)), files=files)

    def install(self, lock: Lockfile, folder: Path, limits: InstallLimits) -> list[str]:
        write_files(folder, {name: text.encode() for name, text in lock.files.items()})
        _npm(["ci"], folder, limits, growing=folder)
        (commands := folder / "node_modules/.bin").mkdir(parents=True, exist_ok=True)
        # Bun's install script would do this.
        for bun in folder.glob("node_modules/@oven/bun-*/bin/bun"):
            (commands / "bun").unlink(missing_ok=True)
            (commands / "bun").symlink_to(Path("..", bun.relative_to(commands.parent)))
        return [name for name in {*_commands(lock), "bun"} if (commands / name).exists()]


def _require_an_answer(limits: InstallLimits) -> None:
    """npm's own timeout does not cover a connection that is never set up. Any answer will do."""
    if not limits.answer_within_s or limits.seconds_left <= limits.answer_within_s:
        return
    brief = replace(limits, timeout_s=limits.answer_within_s, started=time.monotonic())
    with tempfile.TemporaryDirectory() as scratch, suppress(Refusal):
        _npm(["ping", "--fetch-retries=0"], Path(scratch), brief)
    if brief.seconds_left <= 0:
        raise unanswered(limits)


def _locked(wanted: dict[str, str], limits: InstallLimits) -> tuple[dict[str, Any], str]:
    """The lock file, and npm's warnings."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "package.json").write_text(json.dumps({"name": "environment", "dependencies": wanted}))
        warnings = _npm(["install", "--package-lock-only", f"--before={limits.cutoff}"], folder, limits)
        return json.loads((folder / "package-lock.json").read_bytes()), warnings


def _commands(lock: Lockfile) -> list[str]:
    declared = {each.name for each in lock.packages if each.is_declared}
    entries = json.loads(lock.files["package-lock.json"])["packages"]
    return [
        name for path, entry in entries.items() if _name_at(path) in declared for name in entry.get("bin", ())
    ]


def _name_at(path: str) -> str:
    return path.removeprefix("node_modules/")


def _npm(arguments: Sequence[str], folder: Path, limits: InstallLimits, growing: Path | None = None) -> str:
    if not (npm := shutil.which("npm")):
        raise Refusal("needs Node.js and npm, which are not installed", "outage")
    patience = {"retries": "1", "retry_mintimeout": "1000", "timeout": "60000"}
    env = {f"npm_config_fetch_{name}": value for name, value in patience.items()} | inherited(_SETTINGS)
    command = [
        npm,
        *arguments,
        *_OPTIONS,
        f"--prefix={folder.resolve()}",
        f"--cache={downloads_folder() / 'npm'}",
    ]
    if (done := run_limited(command, env, folder, limits, growing)).status:
        try:
            error = json.loads(done.output)["error"]
        except (ValueError, LookupError):
            error = {"summary": done.errors}
        raise _refusal(error, is_resolving=growing is None)
    return done.errors


def _refusal(error: dict[str, Any], is_resolving: bool) -> Refusal:
    code, summary = str(error.get("code")), str(error.get("summary"))
    if re.fullmatch(_UNREACHABLE, code):
        return unreachable()
    if code == "E404" and is_resolving and (found := re.search(r"GET \S+/([^/\s]+)", summary)):
        return Refusal(
            f"depends on `{unquote(found[1])}`, which is not in the registry", unknown=unquote(found[1])
        )
    if code in ("ETARGET", "ENOVERSIONS"):
        return Refusal("has no suitable release that is old enough, or depends on a package that has none")
    if code == "ERESOLVE":
        return Refusal("does not resolve together with the skill's other packages")
    if code == "EBADPLATFORM":
        return Refusal("is not made for this machine")
    if code.startswith("EALLOW") or code == "EUNSUPPORTEDPROTOCOL" or "git error" in summary:
        return Refusal(_NOT_FROM_THE_REGISTRY)
    return Refusal(f"could not be fetched ({gist(summary)})", "passing")
