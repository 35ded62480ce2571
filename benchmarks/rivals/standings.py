"""What each tool gained, and what it spent."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations
from statistics import mean

from .intervals import paired
from .meter import tokens_in
from .plot import Points
from .records import Checkpoint, Result
from .tables import table


@dataclass(frozen=True)
class Standings:
    results: Sequence[Result]
    scores: Callable[[Checkpoint], list[float]]

    @property
    def by_label(self) -> dict[str, list[Result]]:
        labels = sorted({result.arm.label for result in self.results})
        return {label: [each for each in self.results if each.arm.label == label] for label in labels}

    @property
    def start(self) -> float:
        return mean(self.scores(self.results[0].checkpoints[0]))

    def score_of(self, result: Result) -> float:
        return mean(self.scores(result.checkpoints[-1]))

    def tables(self) -> str:
        rows = [self._row(label, seeds) for label, seeds in self.by_label.items()]
        return "\n".join(table(each) for each in (rows, self._leads()) if each)

    def points(self) -> dict[str, Points]:
        return {
            label: [(each.tokens, self.score_of(each)) for each in seeds]
            for label, seeds in self.by_label.items()
        }

    def _finals(self, seeds: Sequence[Result]) -> list[list[float]]:
        return [self.scores(each.checkpoints[-1]) for each in seeds]

    def _row(self, label: str, seeds: Sequence[Result]) -> Mapping[str, object]:
        gain = paired(self._finals(seeds), [self.scores(seeds[0].checkpoints[0])])
        optimiser = tokens_in(call for each in seeds for call in each.calls if call.role == "optimiser")
        return {
            "Arm": label,
            "Score, %": f"{100 * self.start:.1f} → {100 * (self.start + gain.mean):.1f}",
            "Gain, points (95%)": gain,
            "By seed": ", ".join(f"{100 * (self.score_of(each) - self.start):.0f}" for each in seeds),
            "Tokens": f"{mean(each.tokens for each in seeds):,.0f}",
            "To its last skill": f"{mean(each.checkpoints[-1].tokens for each in seeds):,.0f}",
            "The optimiser's": f"{optimiser / len(seeds):,.0f}",
        }

    def _leads(self) -> list[Mapping[str, object]]:
        """Ours against each rival, and each ablation against what it ablates."""
        arms = {label: seeds[0].arm for label, seeds in self.by_label.items()}
        finals = {label: self._finals(seeds) for label, seeds in self.by_label.items()}
        return [
            {"Arm": ours, "Against": other, "Lead, points (95%)": paired(finals[ours], finals[other])}
            for ours, other in permutations(arms, 2)
            if arms[ours].tool == "skillkeeper" and not arms[ours].variant
            if arms[other].tool != "skillkeeper" or other == f"{ours}+{arms[other].variant}"
        ]
