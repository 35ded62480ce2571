"""One invocation's shared parts, and the record of what it spent."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol

from skillkeeper.config import Config
from skillkeeper.environments.environment import BARE, Environment
from skillkeeper.environments.provider import Environments
from skillkeeper.gate.decision import Gate
from skillkeeper.git.remote import Remote
from skillkeeper.git.repository import Repository
from skillkeeper.git.snapshots import CommitSnapshot
from skillkeeper.history.records import Update
from skillkeeper.history.updates import History, read_history
from skillkeeper.models.budget import Budget, Usage
from skillkeeper.models.client import Models
from skillkeeper.rollouts.runner import Runner
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.rounds.places import Place
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.state.bank import Bank
from skillkeeper.state.journal import Journal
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
        self.journal = Journal(repository, self.state, setting.results)
        self.pushes_to: Remote | None = None
        """Where the records go if the run ends badly, before it has published them."""
        self.budget = Budget(config.budget, self.journal, setting.shards)
        self.untouched_budget = Budget(config.budget, shards=setting.shards)
        self._agent_root, self._progress = setting.agent_root or repository.root, progress
        self.say: Callable[[str], None] = lambda text: progress.stage(text, self.budget.total)
        self.models = Models(config.models, self.budget, self.say)
        self._skill_in_hand: SkillFolder | None = None
        self.runner = self._runner_for(config, self.models)
        self.environments = Environments(config, self.say)
        self.updates_distilled = 0
        self.gate_estimate = Usage()

    @cached_property
    def head(self) -> CommitSnapshot:
        return CommitSnapshot(self.repository, self.repository.head())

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

    @cached_property
    def others(self) -> list["Run"]:
        """This run as each further student has it: one budget, and a model and runner of its own."""
        others = []
        for student in self.config.models.other_students:
            others.append(other := copy(self))
            other.config = self.config.with_student(student)
            other.models = self.models.serving(other.config.models)
            other.runner = self._runner_for(other.config, other.models)
        return others

    def use_environment_of(self, folder: SkillFolder | None) -> None:
        """For all rollouts from now on, of any version and student. It is installed when one needs it."""
        self._skill_in_hand = folder

    def gate(self, baseline: Mapping[str, Rollout] | None = None) -> Gate:
        others = [(each.config.models.of("student").name, each.runner) for each in self.others]
        return Gate(self.models, self.runner, self.say, self.config.stages.review, others, baseline or {})

    def skill_id(self, place: Place) -> str:
        """A skill that is not committed has no history, and nothing on record."""
        return self.history.ids.get(place.listed.path, "uncommitted")

    def spent_since(self, earlier: Usage) -> Usage:
        return self.budget.total.plus(earlier, times=-1)

    def record_spend(self) -> None:
        self.journal.record()

    def _runner_for(self, config: Config, models: Models) -> Runner:
        return Runner(
            config,
            models,
            self._agent_root,
            lambda: self._progress.rollout(self.budget.total),
            self._environment,
        )

    def _environment(self) -> Environment:
        return self.environments.of(self._skill_in_hand) if self._skill_in_hand else BARE
