"""A repository with its config and its records."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from skillkeeper.config import Config
from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import CommitSnapshot
from skillkeeper.history.records import Update
from skillkeeper.history.updates import History, read_history
from skillkeeper.project.places import SkillLocation, places_in
from skillkeeper.state.bank import Bank
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.store import State


@dataclass(frozen=True)
class Project:
    repository: Repository
    config: Config
    state: State

    @cached_property
    def bank(self) -> Bank:
        return Bank(self.state)

    @cached_property
    def head(self) -> CommitSnapshot:
        return CommitSnapshot(self.repository, self.repository.head())

    @cached_property
    def places(self) -> list[SkillLocation]:
        return places_in(self.head, self.repository)

    @cached_property
    def history(self) -> History:
        return read_history(self.repository)

    @cached_property
    def updates(self) -> Mapping[str, list[Update]]:
        """By skill id: what people have changed in it, newest first, and its creation."""
        by_skill = defaultdict(list)
        for each in reversed(self.history.updates):
            if each.kind in ("created", "substantive") and not each.by_bot:
                by_skill[each.skill_id].append(each)
        return by_skill

    @cached_property
    def commit_ages(self) -> Mapping[str, int]:
        """How many commits have changed a skill since each. Dates can tie, and a rebase keeps old ones."""
        commits = dict.fromkeys(each.commit for each in reversed(self.history.updates))
        return {commit: age for age, commit in enumerate(commits)}

    def skill_id(self, place: SkillLocation) -> str:
        """A skill that is not committed has no history, and nothing on record."""
        return self.history.ids.get(place.listed.path, "uncommitted")

    def ledger(self, place: SkillLocation) -> Ledger:
        return Ledger.of(self.skill_id(place), self.state)
