"""One invocation's shared parts, and the record of what it spent."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

from skillkeeper.config import Config
from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import CommitSnapshot
from skillkeeper.history.updates import History, read_history
from skillkeeper.models.budget import Budget, Usage
from skillkeeper.models.client import Models
from skillkeeper.rollouts.runner import Runner
from skillkeeper.rounds.places import Place
from skillkeeper.state.bank import Bank
from skillkeeper.state.spend import Spend, usd_this_month
from skillkeeper.state.store import State


class Progress(Protocol):
    def stage(self, text: str, spent: Usage) -> None: ...

    def rollout(self, spent: Usage) -> None: ...


@dataclass(frozen=True)
class Setting:
    """What differs when a run is one job of a workflow."""

    results: Path | None = None
    shards: int = 1
    agent_root: Path | None = None


class Run:
    def __init__(self, repository: Repository, config: Config, progress: Progress, setting: Setting) -> None:
        self.repository = repository
        self.config = config
        self.state = State(repository, config.forge.remote, setting.results)
        self.bank = Bank(self.state)
        self.budget = Budget(config.budget, lambda: usd_this_month(self.state), setting.shards)
        self.untouched_budget = Budget(config.budget, shards=setting.shards)
        self.models = Models(config.models, self.budget)
        self.runner = Runner(
            config,
            self.models,
            setting.agent_root or repository.root,
            lambda: progress.rollout(self.budget.total),
        )
        self.say: Callable[[str], None] = lambda text: progress.stage(text, self.budget.total)
        self.updates_distilled = 0
        self.gate_estimate = Usage()
        self._recorded = Usage()

    @cached_property
    def head(self) -> CommitSnapshot:
        return CommitSnapshot(self.repository, self.repository.head())

    @cached_property
    def history(self) -> History:
        return read_history(self.repository)

    def skill_id(self, place: Place) -> str:
        """A skill that is not committed has no history, and nothing on record."""
        return self.history.ids.get(place.listed.path, "uncommitted")

    def spent_since(self, earlier: Usage) -> Usage:
        return self.budget.total.plus(earlier, times=-1)

    def record_spend(self) -> None:
        if (unrecorded := self.budget.at_most.plus(self._recorded, times=-1)).usd > 0:
            self.state.add("Record spend", Spend(usage=unrecorded))
            self._recorded = self.budget.at_most
