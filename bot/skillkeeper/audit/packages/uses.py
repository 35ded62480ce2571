"""A place where a skill relies on something, and the question that a probe is asked about it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any


@dataclass(frozen=True)
class Use:
    question: Mapping[str, Any]
    file: str
    line: int
    spots: Mapping[str, int] = field(default_factory=dict)
    """The line of each name or flag that is written here, and not only reached through a variable."""

    @cached_property
    def key(self) -> str:
        return json.dumps(self.question, sort_keys=True)
