"""A history that is ready to be distilled."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from skillkeeper.git.repository import Repository
from skillkeeper.history.corrections import is_correction
from skillkeeper.history.records import Update
from skillkeeper.state.bank import Origin


@dataclass(frozen=True)
class UpdateSource:
    repository: Repository
    updates: Sequence[Update]
    """In the order in which they are worth paying for."""
    name: str = ""
    """Empty for the user's own repository. It reaches pull requests, so it is never a path or a login."""
    versions: Mapping[str, str] = field(default_factory=dict)
    """By commit, where the commits are our own rendering of published versions."""
    warnings: tuple[str, ...] = ()

    def origin_of(self, update: Update) -> Origin:
        version = self.versions.get(update.commit, "")
        return Origin(skill=update.skill, commit=update.commit, source=self.name, version=version)

    def only(self, skill_ids: set[str]) -> Self:
        return replace(self, updates=[update for update in self.updates if update.skill_id in skill_ids])


def newest_of_each_first(updates: Sequence[Update]) -> list[Update]:
    """Corrections come before the rest. Skills take turns, so that a busy one cannot use up the budget."""
    seen, turns = Counter[tuple[bool, str]](), []
    for update in reversed(updates):
        waits = not is_correction(update)
        seen[waits, update.skill_id] += 1
        turns.append(((waits, seen[waits, update.skill_id]), update))
    return [update for _, update in sorted(turns, key=lambda turn: turn[0])]


def in_turns(sources: Iterable[UpdateSource]) -> list[tuple[UpdateSource, Update]]:
    """Each source keeps its order. One that has run out of corrections waits until the others have."""
    turns = []
    for source in sources:
        waits = False
        for turn, update in enumerate(source.updates):
            waits = waits or not is_correction(update)
            turns.append(((waits, turn), source, update))
    return [(source, update) for _, source, update in sorted(turns, key=lambda each: each[0])]
