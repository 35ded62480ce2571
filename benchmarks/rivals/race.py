"""Whole runs against the clock: how long Skillkeeper and SkillOpt take to reach a gain."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from ..search_worlds import WORLDS
from .arms import Bench
from .gaps import Gaps
from .records import Arm, Result
from .scripted import Scripted
from .student import UNLIMITED
from .tools.stage import Installation

WORLDS_RACED = ("weak student", "strong student")
SKILLOPT = "SkillOpt"


@dataclass(frozen=True)
class Finish:
    result: Result
    gains: Sequence[float]
    """The true gain of each checkpoint."""

    @property
    def last_skill_s(self) -> float:
        """For Skillkeeper, the end of its confirmation. An arm that changed nothing took all of its time."""
        return self.result.checkpoints[-1].at_s or self.result.wall_s

    def seconds_to(self, gain: float) -> float:
        """When its best skill first had that true gain, or its own last gain if that is less."""
        wanted = min(gain, self.gains[-1])
        reached = zip(self.result.checkpoints, self.gains, strict=True)
        return next(checkpoint.at_s for checkpoint, had in reached if had >= wanted)


def raced(name: str, seed: int, latency_s: float, out: Path, tools: Installation) -> dict[str, Finish]:
    """SkillOpt runs its whole recipe. Skillkeeper then gets the tokens that it spent, and half of them."""
    script = Gaps(WORLDS[name], seed)
    bench = Bench(out, tools, Scripted(script, latency_s).for_both_roles, f"scripted, {latency_s:g} s a call")

    def finish(tool: str, budget: int, is_halved: bool = False) -> Finish:
        arm = Arm(task=name.replace(" ", "-"), tool=tool, seed=seed, budget=budget, is_halved=is_halved)
        result = bench.result_of(arm, script.suite())
        return Finish(result, [script.gain_of(each.text) for each in result.checkpoints])

    rival = finish("skillopt", UNLIMITED)
    return {
        SKILLOPT: rival,
        "Skillkeeper, half of its tokens": finish("skillkeeper", rival.result.tokens // 2, is_halved=True),
        "Skillkeeper, all of them": finish("skillkeeper", rival.result.tokens),
    }


def rows_of(name: str, races: Sequence[Mapping[str, Finish]]) -> list[dict[str, object]]:
    def row(label: str) -> dict[str, object]:
        finishes, rivals = [race[label] for race in races], [race[SKILLOPT] for race in races]
        took_s = fmean(each.last_skill_s for each in finishes)
        rival_s = fmean(r.seconds_to(each.gains[-1]) for each, r in zip(finishes, rivals, strict=True))
        return {
            "World": name,
            "Tool": label,
            "True gain": f"{100 * fmean(each.gains[-1] for each in finishes):.1f}",
            "By seed": ", ".join(f"{100 * each.gains[-1]:.0f}" for each in finishes),
            "Tokens": f"{fmean(each.result.tokens for each in finishes):,.0f}",
            "To its last skill, s": f"{took_s:.0f}",
            "SkillOpt to that gain, s": f"{rival_s:.0f}",
            "Whole run, s": f"{fmean(each.result.wall_s for each in finishes):.0f}",
        }

    return [row(label) for label in races[0]]
