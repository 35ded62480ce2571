"""What an earlier audit's findings have become, now that the skill or its packages may have changed."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from skillkeeper.audit.claims import proven
from skillkeeper.audit.code import with_code
from skillkeeper.audit.passages import located
from skillkeeper.audit.probes import InconclusiveError, PassedError, UnprovenError, failure_of
from skillkeeper.audit.target import Target
from skillkeeper.skills.edits import EditError
from skillkeeper.state.audits import Audit
from skillkeeper.state.findings import Finding, Passage, Trial, with_fixes
from skillkeeper.state.fixes import has_fix

RELAPSE = "relapse"
MOST_RELEASES_NAMED = 5


def versions_in(target: Target) -> dict[str, str]:
    return {each.name: each.version for each in target.environment.packages}


@dataclass(frozen=True)
class Recheck:
    target: Target
    earlier: Audit

    def findings(self, fresh: Sequence[Finding]) -> Iterator[Finding]:
        """`fresh` were found again from nothing. The rest are proved again, if anything has changed."""
        old = {each.id: each for each in self.earlier.findings}
        yield from (self._with_history(each, old.pop(each.id, None)) for each in fresh)
        for each in old.values():
            if each.finder == "investigator" or (each.finder == "packages" and self._is_blind):
                yield from filter(None, [each if self._is_same else self._again(each)])
        if not self._is_same and not self._is_blind:
            yield from filter(None, map(self._relapse, self.guards))

    @cached_property
    def guards(self) -> tuple[Finding, ...]:
        merged = (each for each in self.earlier.findings if each.probe and self._is_taken_in(each))
        guards = {each.id: each for each in (*self.earlier.guards, *merged)}.values()
        return tuple(each for each in guards if each.passage.file in self.target.skill.files)

    @property
    def packages(self) -> dict[str, str]:
        """One that cannot be had today keeps its version, so that its next release is still told as one."""
        return (
            self.earlier.packages | versions_in(self.target) if self._is_blind else versions_in(self.target)
        )

    @cached_property
    def _is_blind(self) -> bool:
        """An outage must not pass for a cure, or it would withdraw pull requests."""
        lacking = {each.name for each in self.target.environment.lacking}
        return bool(self.target.no_sandbox or lacking & self.earlier.packages.keys())

    @cached_property
    def _is_same(self) -> bool:
        return self._has_same_files and self.earlier.packages == self.packages and not self.target.afresh

    @property
    def _has_same_files(self) -> bool:
        return self.earlier.skill_digest == self.target.skill.digest

    def _with_history(self, fresh: Finding, old: Finding | None) -> Finding:
        if old is None:
            is_drift = fresh.finder == "packages" and self._has_same_files
            return (
                fresh.model_copy(update={"broken_by": self._releases(fresh.package)}) if is_drift else fresh
            )
        fresh = fresh.model_copy(update={"broken_by": old.broken_by})
        if old.fix and old.fix.by_model:
            with suppress(UnprovenError, EditError):
                return old if self._is_same else proven(self.target, fresh, old.fix).withholding(old.withheld)
        return fresh

    def _again(self, old: Finding) -> Finding | None:
        skill, probe = self.target.skill, old.probe
        passage, other = located(skill, old.passage), old.other and located(skill, old.other)
        if not passage or (old.other and not other) or self._is_taken_in(old):
            return None
        moved = old.model_copy(update={"passage": passage, "other": other})
        if self._is_blind:
            return moved
        if old.rule == RELAPSE and not old.fix:
            return None  # its guard decides
        if probe and probe.code and probe.code.text not in skill.texts[passage.file]:
            if not (probe := with_code(probe, skill, passage)):
                return None  # it is no longer code
            moved = moved.model_copy(update={"probe": probe})
        unfixed = moved.model_copy(update={"fix": None})
        for fix in (old.fix, None) if old.fix else (None,):
            try:
                return proven(self.target, unfixed, fix)
            except PassedError:
                break
            except InconclusiveError:
                return moved if not fix or with_fixes(skill, [moved.withholding("")])[1] else unfixed
            except (UnprovenError, EditError):
                continue
        return None

    def _is_taken_in(self, old: Finding) -> bool:
        return bool(old.fix and not self._has_same_files and has_fix(self.target.skill, old.fix))

    def _relapse(self, guard: Finding) -> Finding | None:
        skill, probe = self.target.skill, guard.probe
        assert probe is not None
        passage = Passage(file=guard.passage.file)
        if probe.code:
            code = probe.code.model_copy(update={"text": probe.fixed_code})
            if not (found := located(skill, code)) or code.text not in skill.texts[code.file]:
                return None
            passage, probe = found, probe.model_copy(update={"code": code})
        try:
            failed = failure_of(self.target.environment, skill, probe)
        except UnprovenError:
            return None
        # After an edit, the probe may be what is out of date.
        is_sure = self._has_same_files or located(skill, guard.passage) is not None
        was_known = next((each for each in self.earlier.findings if each.probe == probe), guard)
        return Finding(
            finder="investigator",
            rule=RELAPSE,
            passage=passage,
            fault=f"A probe that passed once this was fixed now fails: {guard.fault}",
            proof="reproduced" if is_sure else "suspected",
            harm=guard.harm,
            probe=probe,
            trial=Trial(command=probe.script, before=failed.shown),
            broken_by=(self._has_same_files and self._releases()) or was_known.broken_by,
        )

    def _releases(self, package: str = "") -> str:
        before, now = self.earlier.packages, self.packages
        changed = [name for name in now if before.get(name, now[name]) != now[name]]
        declared = {each.name for each in self.target.environment.packages if each.is_declared}
        named = [package] if package in changed else sorted(changed, key=lambda name: name not in declared)
        return ", ".join(f"{name} {before[name]} → {now[name]}" for name in named[:MOST_RELEASES_NAMED])
