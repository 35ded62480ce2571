"""Each skill's environment, made when it is first asked for."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from packaging.specifiers import SpecifierSet

from skillkeeper.config import CONFIG_FILE, Config
from skillkeeper.environments import store
from skillkeeper.environments.environment import Environment, Home
from skillkeeper.environments.installer import Installer, Limits, Refusal
from skillkeeper.environments.interpreters import OWN_PYTHON, OWN_VERSION, Interpreters
from skillkeeper.environments.needs import Needs, needs_of
from skillkeeper.environments.npm import Npm
from skillkeeper.environments.packages import Lack, Package, Registry
from skillkeeper.environments.programs import installation_of, located, programs_folder
from skillkeeper.environments.repository_files import MAX_FILE_BYTES, RepositoryFiles
from skillkeeper.environments.resolution import Resolution, Resolver, first_day_left_out
from skillkeeper.environments.uv import Uv
from skillkeeper.errors import SkillError
from skillkeeper.git.snapshots import Snapshot
from skillkeeper.processes.sandbox import Mounts
from skillkeeper.records import digest
from skillkeeper.skills.discovery import SkillFolder

PYTHON_AT, NODE_AT, PROGRAMS_AT = "/opt/python", "/node_modules", "/opt/programs"
MOST_NAMED = 6
_OFFLINE = {
    "PIP_NO_INDEX": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_ROOT_USER_ACTION": "ignore",
    "npm_config_offline": "true",
    "npm_config_update_notifier": "false",
}


@dataclass(frozen=True)
class Plan:
    """What `of` would install, as far as can be told without doing it."""

    packages: tuple[Package, ...]
    lacking: tuple[Lack, ...]


class Environments:
    def __init__(self, config: Config, say: Callable[[str], None]) -> None:
        self._config, self._say = config, say
        self._made: dict[tuple[Snapshot, str], Environment] = {}
        self._installed: dict[str, tuple[Resolution, store.Installed | None]] = {}
        self._outages: dict[Registry, Refusal] = {}
        self._interpreters = Interpreters()
        self._said: set[str] = set()
        self._turns: dict[object, threading.Lock] = defaultdict(threading.Lock)
        self._guard = threading.Lock()
        self._files_of = cache(lambda snapshot: RepositoryFiles(snapshot, config))
        self._prune = cache(store.prune)
        self._located = cache(located)

    def of(self, folder: SkillFolder) -> Environment:
        """Installs what is not in the cache. What cannot be had is said, once, and listed in `lacking`."""
        with self._turn(key := (folder.snapshot, folder.path)):
            if key not in self._made:
                self._made[key] = made = self._make(folder)
                if (
                    made.lacking
                    and (text := f"{folder.name}: {lacks_in_words(made.lacking)}") not in self._said
                ):
                    self._said.add(text)
                    self._say(text)
            return self._made[key]

    def plan(self, folder: SkillFolder) -> Plan:
        """Asks the registries, once a day, and installs nothing."""
        return self.plan_for(needs_of(folder, self._config))

    def plan_for(self, needs: Needs, deadline: float = math.inf) -> Plan:
        resolvers = self._resolvers(
            needs, min(self._config.environment.timeout_s, deadline - time.monotonic())
        )
        return self._plan(needs, [(each, each.resolved()) for each in resolvers])

    def forecast(self, folder: SkillFolder) -> str:
        plan = self.plan(folder)
        declared = [f"{each.name} {each.version}" for each in plan.packages if each.is_declared]
        further = len(plan.packages) - len(declared)
        more = f", with {further} more that they depend on" if further else ""
        sentences = [f"Would install {listed(declared)}{more}."] if declared else []
        return " ".join([*sentences, *([lacks_in_words(plan.lacking)] if plan.lacking else [])])

    def _make(self, folder: SkillFolder) -> Environment:
        needs = needs_of(folder, self._config)
        resolvers = self._resolvers(needs, self._config.environment.timeout_s)
        outcomes = [(resolver, *self._install(resolver, folder.name)) for resolver in resolvers]
        plan = self._plan(needs, [(resolver, resolution) for resolver, resolution, _ in outcomes])
        installed = {resolver.installer.registry: found for resolver, _, found in outcomes if found}
        lent = {name: found for name in needs.programs if (found := self._located(name))}
        commands = {command for each in installed.values() for command in each.commands}
        with self._guard:
            files = self._files_of(folder.snapshot)
        python = installed["python"].folder.glob("lib/python*") if "python" in installed else ()
        return Environment(
            packages=plan.packages,
            lacking=plan.lacking,
            key=digest(plan.packages, [each.name for each in python], sorted(lent)),
            programs=tuple(sorted({*commands, *lent})),
            surroundings=digest([_content(folder.snapshot, path) for path in needs.reached]),
            mounts=self._mounts(installed, lent),
            home=Home(folder, files),
        )

    def _install(self, resolver: Resolver, name: str) -> tuple[Resolution, store.Installed | None]:
        with self._turn("prune"):
            self._prune()
        with self._turn(key := resolver.key):
            if key not in self._installed:
                names = listed(list(dict.fromkeys(need.name for need in resolver.needs)))
                self._installed[key] = resolver.installed(lambda: self._say(f"{name}: installing {names}"))
            return self._installed[key]

    def _resolvers(self, needs: Needs, timeout_s: float) -> list[Resolver]:
        limits = Limits(
            first_day_left_out(needs.as_of), int(self._config.environment.max_mb * 1e6), timeout_s
        )
        installers: list[Installer] = (
            [Uv(self._interpreters, needs.python)] if needs.of("python") or needs.python else []
        )
        installers += [Npm()] if needs.of("node") else []
        return [
            Resolver(each, needs.of(each.registry), needs.as_of, limits, self._outages) for each in installers
        ]

    def _plan(self, needs: Needs, resolutions: Sequence[tuple[Resolver, Resolution]]) -> Plan:
        lacking, packages = list(needs.lacking), list[Package]()
        for resolver, resolution in resolutions:
            lacking += resolution.lacks(resolver.needs)
            packages += resolution.lock.packages if resolution.lock else ()
            if (
                resolution.lock
                and resolution.lock.runtime == OWN_PYTHON
                and OWN_VERSION not in SpecifierSet(needs.python)
            ):
                lacking.append(Lack(f"python{needs.python}", "could not be found or fetched"))
        missing = (name for name in needs.programs if not self._located(name))
        lacking += [Lack(name, "is not on PATH", file=CONFIG_FILE) for name in missing]
        return Plan(
            tuple(packages),
            tuple({(each.registry, each.name): each for each in reversed(lacking)}.values())[::-1],
        )

    def _mounts(self, installed: dict[Registry, store.Installed], lent: dict[str, Path]) -> Mounts:
        lent = ({"node": node} if (node := self._located("node")) else {}) | lent
        folders, path = {PROGRAMS_AT: programs_folder(lent)}, [PROGRAMS_AT]
        programs, variables = list(lent.values()), {}
        if python := installed.get("python"):
            [site] = python.folder.glob("lib/*/site-packages")
            folders[PYTHON_AT] = python.folder
            path.append(f"{PYTHON_AT}/bin")
            programs.append(Path(python.lock.runtime))
            # So that a virtual environment that the skill makes for itself has the packages too.
            variables["PYTHONPATH"] = f"{PYTHON_AT}/{site.relative_to(python.folder)}"
        if modules := installed.get("node"):
            # Node looks for a package in every folder above a file, so at the root it is found from anywhere.
            folders[NODE_AT] = modules.folder / "node_modules"
            path.append(f"{NODE_AT}/.bin")
            variables["NODE_PATH"] = NODE_AT
        in_place = tuple(dict.fromkeys(each for program in programs for each in installation_of(program)))
        return Mounts(
            folders, in_place=in_place, path=tuple(path), path_variables=variables, variables=_OFFLINE
        )

    def _turn(self, key: object) -> threading.Lock:
        with self._guard:
            return self._turns[key]


def listed(names: Sequence[str], between: str = ", ") -> str:
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return between.join(names[:MOST_NAMED]) + more


def lacks_in_words(lacking: Sequence[Lack]) -> str:
    by_reason = defaultdict(list)
    for each in lacking:
        by_reason[each.why].append(f"`{each.name}`")
    groups = [f"{listed(names)} ({why})" for why, names in by_reason.items()]
    return f"Cannot be had: {listed(groups, '; ')}."


def _content(snapshot: Snapshot, path: str) -> bytes:
    with suppress(SkillError):
        return snapshot.read(path, MAX_FILE_BYTES)
    return b""
