"""From needs to installed packages, leaving out only those that cannot be had."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from time import monotonic

from skillkeeper.cache import Cache
from skillkeeper.environments import store
from skillkeeper.environments.installer import Installer, InstallLimits, Lockfile, Refusal
from skillkeeper.environments.packages import Dependency, MissingDependency, Registry
from skillkeeper.records import Record, digest

# A release that is malicious is usually withdrawn within days.
MIN_AGE = timedelta(days=7)


class Refused(Record):
    why: str
    is_unknown: bool = False
    may_pass: bool = False


class Resolution(Record):
    day: date
    lock: Lockfile | None
    refused: dict[str, Refused]
    """By the need's spec."""

    @property
    def is_lasting(self) -> bool:
        return not any(each.may_pass for each in self.refused.values())

    def lacks(self, needs: Sequence[Dependency]) -> list[MissingDependency]:
        provided = {each.name for each in self.lock.packages if each.is_declared} if self.lock else set()
        return [
            need.lacking(refused.why, refused.is_unknown)
            for need in needs
            if (refused := self.refused.get(need.spec)) and not (need.is_from_text and need.name in provided)
        ]


def today() -> date:
    return datetime.now(UTC).date()


def first_day_left_out(as_of: date | None) -> date:
    latest = today() - MIN_AGE
    return min(latest, as_of + timedelta(days=1)) if as_of and as_of < latest else latest


@dataclass(frozen=True)
class Resolver:
    installer: Installer
    needs: Sequence[Dependency]
    """In order of precedence: of two that conflict, the later is left out."""
    as_of: date | None
    limits: InstallLimits
    outages: dict[Registry, Refusal]
    """Shared by a run, which waits for a dead registry only once."""

    @property
    def key(self) -> str:
        specs = [need.spec for need in self.needs]
        terms = (self.as_of, self.limits.max_bytes, store.MACHINE)
        return digest(self.installer.registry, self.installer.settings(), specs, terms)

    def resolved(self) -> Resolution:
        """Today's from the cache, or a new one. An earlier one is better than what an outage leaves."""
        earlier = self._stored()
        if earlier and earlier.day == today():
            return earlier
        fresh = self._narrowed(lambda needs, limits: self.installer.resolve(needs, limits))
        # Not yet in place of one that works: the new releases may fail to install.
        if fresh.is_lasting and not (earlier and earlier.lock != fresh.lock and self._is_installed(earlier)):
            self._keep(fresh)
        return fresh if fresh.is_lasting else earlier or fresh

    def installed(self, announce: Callable[[list[str]], None]) -> tuple[Resolution, store.Installed | None]:
        resolution = self.resolved()
        if resolution.lock and not self._is_installed(resolution):
            announce([each.name for each in resolution.lock.packages if each.is_declared] or ["Python"])
            try:
                self._asking(lambda: self._install(resolution.lock, None))
            except Refusal:
                resolution = self._narrowed(self._resolve_and_install)
        earlier = self._stored()
        if not resolution.is_lasting and earlier and self._is_installed(earlier):
            resolution = earlier
        if resolution.is_lasting and resolution != earlier:
            self._keep(resolution)
        return resolution, store.find(resolution.lock) if resolution.lock else None

    def _resolve_and_install(self, needs: Sequence[Dependency], limits: InstallLimits) -> Lockfile:
        self._install(lock := self.installer.resolve(needs, limits), limits)
        return lock

    def _install(self, lock: Lockfile | None, limits: InstallLimits | None) -> Lockfile:
        assert lock
        # The clock starts once other installs are out of the way.
        store.add(lock, lambda folder: self.installer.install(lock, folder, limits or self._from_now()))
        return lock

    def _narrowed(self, attempt: Callable[[Sequence[Dependency], InstallLimits], Lockfile]) -> Resolution:
        """Tries all at once, and halves whatever fails until the culprits stand alone."""
        kept: list[Dependency] = []
        refused: dict[str, Refused] = {}
        lock, limits, groups = None, self._from_now(), [list(self.needs)]
        while groups:
            group = groups.pop()
            try:
                lock = self._asking(lambda: attempt([*kept, *group], limits))  # noqa: B023 (called at once)
                kept += group
            except Refusal as refusal:
                culprits = [need for need in group if need.name == refusal.unknown]
                if culprits:
                    refused |= {
                        need.spec: Refused(why="is not in the registry", is_unknown=True) for need in culprits
                    }
                    groups += filter(None, [[need for need in group if need not in culprits]])
                elif len(group) > 1:
                    groups += [group[len(group) // 2 :], group[: len(group) // 2]]
                else:
                    spec = group[0].spec if group else ""
                    refused[spec] = Refused(why=refusal.why, may_pass=refusal.kind != "lasting")
        return Resolution(day=today(), lock=lock, refused=refused)

    def _asking(self, work: Callable[[], Lockfile]) -> Lockfile:
        if outage := self.outages.get(self.installer.registry):
            raise Refusal(outage.why, "outage")
        try:
            return work()
        except OSError as error:
            raise Refusal(f"could not be installed ({error.strerror})", "passing") from error
        except Refusal as refusal:
            if refusal.kind == "outage":
                self.outages[self.installer.registry] = refusal
            raise

    def _from_now(self) -> InstallLimits:
        return replace(self.limits, started=monotonic())

    def _is_installed(self, resolution: Resolution) -> bool:
        return bool(resolution.lock and store.find(resolution.lock))

    def _stored(self) -> Resolution | None:
        with suppress(ValueError):
            found = Resolution.model_validate_json(Cache(store.RESOLVED).get(self.key) or b"")
            # On a fresh runner the interpreter may be gone.
            return found if not found.lock or Path(found.lock.runtime).exists() else None
        return None

    def _keep(self, resolution: Resolution) -> None:
        Cache(store.RESOLVED).put(self.key, resolution.model_dump_json().encode())
