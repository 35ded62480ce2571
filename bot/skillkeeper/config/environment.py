"""`[environment]`: what skills need beyond what their own files ask for."""

from datetime import date
from typing import Annotated

from packaging.requirements import InvalidRequirement, Requirement
from pydantic import AfterValidator, Field, PositiveFloat

from skillkeeper.config.section import Section

NODE_REQUIREMENT = r"((?:@[a-z0-9][\w.~-]*/)?[A-Za-z0-9][\w.~-]*)(?:@([\w^~<>=*|][\w.^~<>=*| +-]*))?"


def _from_an_index(text: str) -> str:
    try:
        if Requirement(text).url is None:
            return text
    except InvalidRequirement:
        pass
    raise ValueError(f"`{text}` is not a package's name with optional versions, such as `pypdf>=5`")


class SkillEnvironment(Section):
    python: tuple[Annotated[str, AfterValidator(_from_an_index)], ...] = ()
    """Further Python packages, such as `"pypdf>=5"`. One replaces what a skill says about that package."""
    node: tuple[Annotated[str, Field(pattern=f"^{NODE_REQUIREMENT}$")], ...] = ()
    """The same for Node packages, such as `"docx@9"`."""
    programs: tuple[Annotated[str, Field(pattern=r"^\w[\w.+-]*$")], ...] = ()
    """Programs on your PATH to lend to the sandbox, such as `"pandoc"`."""
    as_of: date | None = None
    """Install nothing that was released after this day."""


class EnvironmentConfig(SkillEnvironment):
    max_mb: PositiveFloat = 1500
    """The most megabytes of Python packages, or of Node packages, for one skill."""
    timeout_s: PositiveFloat = 300
    """Seconds that resolving packages may take, and then installing them."""
    skills: dict[str, SkillEnvironment] = Field(default_factory=dict)
    """`python`, `node`, `programs` and `as_of` for one skill, under `[environment.skills.NAME]`."""
