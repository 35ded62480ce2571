"""Each skill's environment, made when it is first asked for."""

import math
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from packaging.specifiers import SpecifierSet

from skillkeeper.config import CONFIG_FILE, Config
from skillkeeper.environments import store
from skillkeeper.environments.environment import Environment, SkillHome
from skillkeeper.environments.installer import NO_PYTHON, Installer, InstallLimits, Refusal
from skillkeeper.environments.interpreters import OWN_PYTHON, OWN_VERSION, Interpreters
from skillkeeper.environments.mounts import mounts_of
from skillkeeper.environments.needs import Dependencies, needs_of
from skillkeeper.environments.npm import Npm
from skillkeeper.environments.packages import MissingDependency, Package, Registry
from skillkeeper.environments.programs import located
from skillkeeper.environments.repository_files import MAX_FILE_BYTES, RepositoryFiles
from skillkeeper.environments.resolution import Resolution, Resolver, first_day_left_out
from skillkeeper.environments.uv import Uv
from skillkeeper.environments.wording import lacks_in_words, listed
from skillkeeper.errors import SkillError
from skillkeeper.git.snapshots import Snapshot
from skillkeeper.progress import doing
from skillkeeper.records import digest
from skillkeeper.skills.discovery import SkillFolder

MOST_LACKS_SAID = 10
ANSWER_WITHIN_S = 10


@dataclass(frozen=True)
class InstallPlan:
    """What `of` would install, as far as can be told without doing it."""

    packages: tuple[Package, ...]
    lacking: tuple[MissingDependency, ...]


class Environments:
    def __init__(self, config: Config, say: Callable[[str], None]) -> None:
        self._config, self._say = config, say
        self._made: dict[tuple[Snapshot, str], Environment] = {}
        self._installed: dict[str, tuple[Resolution, store.Installed | None]] = {}
        self._outages: dict[Registry, Refusal] = {}
        self._present_pythons, self._any_pythons = Interpreters(may_fetch=False), Interpreters(may_fetch=True)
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
                if made.lacking:
                    self._tell(f"{folder.name}: {lacks_in_words(made.lacking)}")
            return self._made[key]

    def plan_for(self, needs: Dependencies, deadline: float = math.inf) -> InstallPlan:
        """Asks the registries, once a day, and installs nothing."""
        timeout_s = min(self._config.environment.timeout_s, deadline - time.monotonic())
        resolvers = self._resolvers(needs, timeout_s, self._present_pythons, ANSWER_WITHIN_S)
        plan = self._plan(needs, [(each, each.resolved()) for each in resolvers])
        not_yet = "is not here; a run will try to fetch it"
        return replace(
            plan,
            lacking=tuple(replace(each, why=each.why.replace(NO_PYTHON, not_yet)) for each in plan.lacking),
        )

    def _tell(self, lacks: str) -> None:
        with self._guard:
            if lacks in self._said:
                return
            self._said.add(lacks)
            count = len(self._said)
        if count <= MOST_LACKS_SAID:
            self._say(lacks)
        elif count == MOST_LACKS_SAID + 1:
            self._say("More skills lack a package or program. `skillkeeper audit --keyless` names them.")

    def _make(self, folder: SkillFolder) -> Environment:
        needs = needs_of(folder, self._config)
        resolvers = self._resolvers(needs, self._config.environment.timeout_s, self._any_pythons)
        with doing("finding and installing its packages"):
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
            mounts=mounts_of(installed, lent),
            home=SkillHome(folder, files),
        )

    def _install(self, resolver: Resolver, name: str) -> tuple[Resolution, store.Installed | None]:
        with self._turn("prune"):
            self._prune()
        with self._turn(key := resolver.key):
            if key not in self._installed:
                self._installed[key] = resolver.installed(
                    lambda names: self._say(f"{name}: installing {listed(names)}")
                )
            return self._installed[key]

    def _resolvers(
        self, needs: Dependencies, timeout_s: float, pythons: Interpreters, answer_within_s: int | None = None
    ) -> list[Resolver]:
        max_bytes = int(self._config.environment.max_mb * 1e6)
        limits = InstallLimits(first_day_left_out(needs.as_of), max_bytes, timeout_s, answer_within_s)
        installers: list[Installer] = (
            [Uv(pythons, needs.python)] if needs.of("python") or needs.python else []
        )
        installers += [Npm()] if needs.of("node") else []
        return [
            Resolver(each, needs.of(each.registry), needs.as_of, limits, self._outages) for each in installers
        ]

    def _plan(self, needs: Dependencies, resolutions: Sequence[tuple[Resolver, Resolution]]) -> InstallPlan:
        lacking, packages = list(needs.lacking), list[Package]()
        for resolver, resolution in resolutions:
            lacking += resolution.lacks(resolver.needs)
            packages += resolution.lock.packages if resolution.lock else ()
            if (
                resolution.lock
                and resolution.lock.runtime == OWN_PYTHON
                and OWN_VERSION not in SpecifierSet(needs.python)
            ):
                lacking.append(MissingDependency(f"python{needs.python}", NO_PYTHON))
        missing = (name for name in needs.programs if not self._located(name))
        lacking += [MissingDependency(name, "is not on PATH", file=CONFIG_FILE) for name in missing]
        return InstallPlan(
            tuple(packages),
            tuple({(each.registry, each.name): each for each in reversed(lacking)}.values())[::-1],
        )

    def _turn(self, key: object) -> threading.Lock:
        with self._guard:
            return self._turns[key]


def _content(snapshot: Snapshot, path: str) -> bytes:
    with suppress(SkillError):
        return snapshot.read(path, MAX_FILE_BYTES)
    return b""
