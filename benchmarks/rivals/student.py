"""The one student: Skillkeeper's built-in agent and graders, on whichever model is behind the meter."""

import os
from collections.abc import Sequence
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from skillkeeper.config import Config
from skillkeeper.models.budget import Budget
from skillkeeper.models.client import Models
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.runner import Runner
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill

from .loopback import PATIENCE_S, Json, serving
from .meter import completion

MAX_STEPS = 4
MAX_REPLY_TOKENS = 100
UNLIMITED = 10**12


def shared_config(meter_url: str, concurrency: int) -> Json:
    """The settings that are the same for every tool."""

    def model(role: str) -> Json:
        return {"name": f"openai/{role}", "api_base": f"{meter_url}/{role}", "timeout_s": PATIENCE_S}

    student = {**model("student"), "actions": "text", "max_tokens": MAX_REPLY_TOKENS}
    return {
        "models": {"student": student, "teacher": model("optimiser"), "concurrency": concurrency},
        "agent": {"max_steps": MAX_STEPS},
        "budget": {"tokens": UNLIMITED},
    }


class Student:
    def __init__(self, meter_url: str, concurrency: int, scratch: Path) -> None:
        config = Config.model_validate(shared_config(meter_url, concurrency))
        with patch.dict(os.environ, SKILLKEEPER_CACHE=str(scratch / "cache")):
            self.models = Models(config.models, Budget(config.budget))
            self._runner = Runner(config, self.models, scratch)
        self._repeats = count()

    def roll_out(self, skill: Skill, cases: Sequence[Case]) -> list[Rollout]:
        """Always afresh, as in a rival's own harness: what to reuse is the tool's decision."""
        return self._runner.run([Job(skill, case, str(next(self._repeats))) for case in cases])


@cache
def warm_up() -> None:
    """Our model client takes seconds to load, which must not go on a rival's clock."""
    ready = completion({"role": "assistant", "content": "ready"}, 1, 1)
    with serving(lambda *_: ready) as url, TemporaryDirectory() as scratch:
        models = Student(url, 1, Path(scratch)).models
        models.probe("student")
        models.embedder.probe()
