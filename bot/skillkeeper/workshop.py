"""What work is done with: the models, the students' runners and the skills' environments."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from skillkeeper.config import Config
from skillkeeper.environments.provider import Environments
from skillkeeper.models.client import Models
from skillkeeper.models.shares import Share, Shares
from skillkeeper.progress import say
from skillkeeper.rollouts.runner import Runner
from skillkeeper.skills.discovery import SkillFolder

Say = Callable[[str], None]


@dataclass(frozen=True)
class Workshop:
    """Calls and rollouts through these count against the budget."""

    config: Config
    models: Models
    runner: Runner
    say: Say
    environments: Environments
    shares: Shares
    budget: Share
    other_students: tuple["Workshop", ...] = ()

    @classmethod
    def open(cls, config: Config, shares: Shares, root: Path) -> "Workshop":
        """An agent command is run from `root`."""
        budget = shares.of("")
        models, environments = Models(config.models, budget, say), Environments(config, say)

        def of(config: Config) -> Workshop:
            serving = models.serving(config.models)
            return cls(config, serving, Runner(config, serving, root), say, environments, shares, budget)

        others = (of(config.with_student(student)) for student in config.models.other_students)
        return replace(of(config), other_students=tuple(others))

    def for_skill(self, folder: SkillFolder, name: str = "") -> Self:
        """With that skill's environment and its share of the budget. Several can be in use at once.

        `name` tells the skill from any other at the same path, as in two submodules.
        """
        models = self.models.spending(budget := self.shares.of(name or folder.path))
        return replace(
            self,
            budget=budget,
            models=models,
            runner=self.runner.for_skill(lambda: self.environments.of(folder), models=models),
            say=lambda text: self.say(f"{folder.name}: {text}"),
            other_students=tuple(each.for_skill(folder, name) for each in self.other_students),
        )
