"""The tools that the built-in agent has in this repository."""

from dataclasses import dataclass
from pathlib import Path

from skillkeeper.config import AgentConfig


@dataclass(frozen=True)
class Toolbox:
    config: AgentConfig
    root: Path

    @property
    def key(self) -> tuple[object, ...]:
        """What a cached rollout depends on, beyond the tools that are always there."""
        return ()

    def probe(self) -> None:
        """Raises if a configured tool cannot be had."""
