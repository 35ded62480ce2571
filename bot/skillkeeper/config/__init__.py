"""`skillkeeper.toml`."""

import tomllib
from pathlib import Path
from typing import Any, Self

from pydantic import PositiveInt, ValidationError

from skillkeeper.config.agent import AgentConfig
from skillkeeper.config.check import CheckConfig
from skillkeeper.config.environment import EnvironmentConfig
from skillkeeper.config.method import DraftConfig, ExperienceConfig, StagesConfig, TeacherConfig
from skillkeeper.config.models import BudgetConfig, ModelsConfig, ModelSpec, Role
from skillkeeper.config.section import CONFIG_FILE, Section
from skillkeeper.errors import UsageError
from skillkeeper.records import describe_invalid
from skillkeeper.redaction.values import note_passed

__all__ = [
    "CONFIG_FILE",
    "AgentConfig",
    "BudgetConfig",
    "Config",
    "ForgeConfig",
    "GivenBudget",
    "ModelSpec",
    "ModelsConfig",
    "Role",
]


class GivenBudget(BudgetConfig):
    """Its `usd` is from `--budget`, so raising the one in the file would not help."""


class ForgeConfig(Section):
    remote: str = "origin"
    """The git remote that `--pr` pushes to."""
    base: str | None = None
    """The branch that pull requests are for; the repository's default branch when unset."""
    max_open: PositiveInt = 3
    """The most pull requests that may be open at once. At the limit, nothing is spent on new proposals."""
    dashboard: bool = True
    """Keep one issue that shows where each skill stands."""
    signed_commits: bool = False
    """Make commits through the API, which signs them when the token is an app's or the Action's."""


class Config(Section):
    include: tuple[str, ...] = ("*",)
    """The skills to work on, as names, folders or globs. A folder stands for all the skills below it."""
    exclude: tuple[str, ...] = ()
    """Skills to leave alone, such as vendored ones, written as for `include`."""
    priority: tuple[str, ...] = ()
    """Skills to put first, in this order, written as for `include`. They are audited and improved before
    anything is spent on the others, and get the first pull requests."""
    evolver: str = "pivot"
    """The method that writes edits: `pivot`, `pivot-small`, `skillopt`, `evoskill`, `skillclaw` or yours."""
    check: CheckConfig = CheckConfig()
    models: ModelsConfig = ModelsConfig()
    budget: BudgetConfig = BudgetConfig()
    agent: AgentConfig = AgentConfig()
    environment: EnvironmentConfig = EnvironmentConfig()
    draft: DraftConfig = DraftConfig()
    teacher: TeacherConfig = TeacherConfig()
    stages: StagesConfig = StagesConfig()
    experience: ExperienceConfig = ExperienceConfig()
    forge: ForgeConfig = ForgeConfig()

    @property
    def student_is_cli(self) -> bool:
        """Whether Claude Code or Codex plays the cases, with its own tools."""
        return bool(not self.agent.command and self.models.student and self.models.student.cli)

    @property
    def agent_is_built_in(self) -> bool:
        return not (self.agent.command or self.student_is_cli)

    @property
    def may_edit_scripts(self) -> bool:
        """Only where the student's commands run in a sandbox: ours, or an agent CLI's, which is probed."""
        return not self.agent.command

    def with_student(self, student: ModelSpec) -> Self:
        models = self.models.model_copy(update={"student": student, "other_students": ()})
        return self.model_copy(
            update={"models": models, "agent": self.agent.model_copy(update={"command": None})}
        )

    def with_budget(self, usd: float | None) -> Self:
        """Only the run's cap changes: the monthly one still holds."""
        if usd is None:
            return self
        budget = GivenBudget.model_validate(dict(self.budget, usd=usd))
        return self.model_copy(update={"budget": budget})

    @classmethod
    def load(cls, root: Path) -> Self:
        path = root / CONFIG_FILE
        if not path.exists():
            return cls()
        try:
            config = cls.model_validate(_well_placed(tomllib.loads(path.read_text(encoding="utf-8-sig"))))
        except UnicodeDecodeError as error:
            raise UsageError(f"{CONFIG_FILE} is not UTF-8 text.", "Save it as UTF-8.") from error
        except tomllib.TOMLDecodeError as error:
            raise UsageError(f"{CONFIG_FILE} is not valid TOML: {error}.", "Correct that line.") from error
        except ValidationError as error:
            raise UsageError(
                f"{CONFIG_FILE}: {describe_invalid(error)}",
                "(docs/reference/configuration.md lists every key.)",
            ) from error
        note_passed(config.agent.env)
        for server in config.agent.mcp.values():
            note_passed(filter(None, (*server.env, server.token_env)))
        return config


def _well_placed(given: dict[str, Any]) -> dict[str, Any]:
    """In TOML, a line added at the end of the file belongs to its last table."""
    for table, keys in given.items():
        for key in ("include", "exclude", "priority", "evolver"):
            if isinstance(keys, dict) and key in keys:
                raise UsageError(
                    f"{CONFIG_FILE}: `{key}` is under [{table}].", "Move it above the first table."
                )
    return given
