"""What the user asked of one run."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from skillkeeper.config import Config
from skillkeeper.errors import UsageError
from skillkeeper.records import digest
from skillkeeper.state.ledger import Ledger


@dataclass(frozen=True)
class Shard:
    number: int = 1
    of: int = 1

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (found := re.fullmatch(r"(\d+)/(\d+)", text)) or not 1 <= int(found[1]) <= int(found[2]):
            raise UsageError(f"`{text}` is not a shard.", "Write I/N, with I from 1 to N, as in 2/4.")
        return cls(int(found[1]), int(found[2]))

    def holds(self, name: str) -> bool:
        """By name, so that a skill's copies are in one shard."""
        return int(digest(name), 16) % self.of == self.number - 1


@dataclass(frozen=True)
class Options:
    names: Sequence[str] = ()
    shard: Shard = Shard()
    rounds: int = 1
    shorten: bool = False
    keyless: bool = False
    only_requested: bool = False
    dry_run: bool = False

    def audits(self, config: Config) -> bool:
        return (config.stages.audit or self.keyless) and not self.shorten

    def plays_rounds(self, ledger: Ledger) -> bool:
        return not self.keyless and (not self.only_requested or bool(ledger.requests()))

    def shortening_modes(self, ledger: Ledger) -> list[bool]:
        """A skill has a turn for its usual branch (False), for the one that shortens it (True), or both."""
        asked = {each.shortening for each in ledger.requests()}
        due = asked if self.only_requested else asked | {self.shorten}
        return sorted(due) if due and not self.keyless else [False]
