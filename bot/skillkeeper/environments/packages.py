"""What a skill asks for, what it gets, and what it has to do without."""

from dataclasses import dataclass
from typing import Literal

Registry = Literal["python", "node"]


@dataclass(frozen=True)
class Package:
    registry: Registry
    name: str
    version: str
    is_declared: bool
    """The skill asks for it. It is not only a dependency's dependency."""
    newer: str = ""
    """A later release that could not be had, as for want of a newer Python. The skill may be about it."""


@dataclass(frozen=True)
class MissingDependency:
    name: str
    why: str
    """Reads on from the name: "has no wheel"."""
    is_unknown: bool = False
    """The registry says that there is no such name."""
    file: str = ""
    line: int | None = None
    registry: Registry | None = None
    """None for a program."""

    def __str__(self) -> str:
        return f"`{self.name}` {self.why}"


@dataclass(frozen=True)
class Dependency:
    registry: Registry
    name: str
    versions: str = ""
    """What follows the name for the installer: `[cli]>=2` or `@^2`."""
    file: str = ""
    line: int | None = None
    is_from_text: bool = False
    """Text may show several versions of a package, as a guide to upgrading does."""
    is_command: bool = False
    """Named by `npx`, which fetches a package only if no other has that command."""

    @property
    def spec(self) -> str:
        return self.name + self.versions

    def lacking(self, why: str, is_unknown: bool = False) -> MissingDependency:
        # A command that the registry does not know may come with the user's own project.
        return MissingDependency(
            self.name, why, is_unknown and not self.is_command, self.file, self.line, self.registry
        )
