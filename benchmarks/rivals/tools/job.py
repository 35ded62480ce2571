"""A rival's side of the conversation with `rival.py`."""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from ..loopback import Json, post


@dataclass(frozen=True)
class Job:
    task: str
    seed: int
    concurrency: int
    stops_after_a_round: bool
    overrides: Json
    skill: str
    train: list[Json]
    validation: list[Json]
    background: str
    """How the agent acts, and the reference files."""
    service_url: str
    optimiser_url: str
    skillopt_source: str

    @classmethod
    def from_arguments(cls) -> Self:
        return cls(**json.loads(Path(sys.argv[1]).read_text()))

    def roll_out(self, skill: str, items: list[Json]) -> list[Json]:
        asked = {"skill": skill, "ids": [item["id"] for item in items]}
        return list(post(f"{self.service_url}/rollouts", asked)["runs"])

    def note_best(self, skill: str) -> None:
        post(f"{self.service_url}/best", {"skill": skill})

    def report(self, **facts: object) -> None:
        post(f"{self.service_url}/report", facts)
