"""What each tool gained, and what it spent."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from statistics import mean

from .intervals import paired
from .meter import tokens_in
from .records import Checkpoint, Result
from .tables import table
from .timeline import silent_s

Curve = list[tuple[int, float]]


@dataclass(frozen=True)
class Standings:
    results: Sequence[Result]
    scores: Callable[[Checkpoint], list[float]]

    @property
    def by_label(self) -> dict[str, list[Result]]:
        labels = sorted({result.arm.label for result in self.results})
        return {label: [each for each in self.results if each.arm.label == label] for label in labels}

    def tables(self) -> str:
        rows = [self._row(label, seeds) for label, seeds in self.by_label.items()]
        if len(rows) < len(self.results):
            rows += [self._row(f"{each.arm.label}, seed {each.arm.seed}", [each]) for each in self.results]
        return "\n".join(table(each) for each in (rows, self._leads()) if each)

    def curves(self) -> dict[str, Curve]:
        """The mean over seeds of the score of the best skill so far, at each count where one changes."""
        return {label: self._curve(seeds) for label, seeds in self.by_label.items()}

    def _finals(self, seeds: Sequence[Result]) -> list[list[float]]:
        return [self.scores(each.checkpoints[-1]) for each in seeds]

    def _row(self, label: str, seeds: Sequence[Result]) -> Mapping[str, object]:
        start, tokens = self.scores(seeds[0].checkpoints[0]), mean(each.tokens for each in seeds)
        gain = paired(self._finals(seeds), [start])
        student = [call for each in seeds for call in each.calls if call.role == "student"]
        return {
            "Arm": label,
            "Seeds": len(seeds),
            "Score, %": f"{100 * mean(start):.1f} → {100 * (mean(start) + gain.mean):.1f}",
            "Gain, points (95%)": gain,
            "Tokens": f"{tokens:,.0f}",
            "To its last skill": f"{mean(each.checkpoints[-1].tokens for each in seeds):,.0f}",
            "Points per 100k": f"{1e7 * gain.mean / tokens:+.1f}",
            "Optimiser's tokens": f"{tokens - tokens_in(student) / len(seeds):,.0f}",
            "Wall, min": f"{mean(each.wall_s for each in seeds) / 60:.1f}",
            "Optimiser, min": f"{mean(map(_waiting_s, seeds)) / 60:.1f}",
            "Replayed": f"{mean(call.is_replay for call in student):.0%}",
        }

    def _leads(self) -> list[Mapping[str, object]]:
        finals = {label: self._finals(seeds) for label, seeds in self.by_label.items()}
        return [
            {"Arm": ours, "Against": other, "Lead, points (95%)": paired(finals[ours], finals[other])}
            for ours, other in product(finals, finals)
            if ours.startswith("skillkeeper")
            and (other == "skillkeeper" != ours or "skillkeeper" not in other)
        ]

    def _curve(self, seeds: Sequence[Result]) -> Curve:
        def score_at(tokens: int, result: Result) -> float:
            return mean(self.scores([each for each in result.checkpoints if each.tokens <= tokens][-1]))

        counts = sorted({checkpoint.tokens for each in seeds for checkpoint in each.checkpoints})
        return [(tokens, mean(score_at(tokens, each) for each in seeds)) for tokens in counts]


def _waiting_s(result: Result) -> float:
    calls = [call for call in result.calls if call.role == "optimiser"]
    return result.wall_s - silent_s(calls, result.wall_s)
