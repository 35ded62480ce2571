"""Simulated held-out suites, edits and students for the gate. No model is involved.

A suite gives each case the chance that one of its assertions holds.
"""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean

from skillkeeper.gate.paired.compare import compare
from skillkeeper.gate.paired.draws import Draw, DrawResult, Terms
from skillkeeper.state.measurement import Measurement

LOW, COIN, HIGH = 0.03, 0.5, 0.97
Chances = list[float]

SHAPES: dict[str, Callable[[random.Random], float]] = {
    "standard": lambda rng: LOW if (u := rng.random()) < 0.3 else COIN if u < 0.5 else HIGH,
    "all flaky": lambda rng: COIN,
    "uniform": lambda rng: rng.random(),
    "mostly failing": lambda rng: rng.uniform(0, 0.3),
    "mostly passing": lambda rng: rng.uniform(0.7, 1),
    "partial": lambda rng: rng.uniform(0.55, 0.85),
    "two thirds failing": lambda rng: LOW if rng.random() < 2 / 3 else HIGH,
}


def _move(rng: random.Random, chances: Chances, among: list[int], count: float, to: float) -> Chances:
    chosen = set(rng.sample(among, min(math.ceil(count), len(among))))
    return [to if case in chosen else chance for case, chance in enumerate(chances)]


def _repair(rng: random.Random, base: Chances, share: float) -> Chances:
    weak = [case for case, chance in enumerate(base) if chance < HIGH]
    return _move(rng, base, weak, len(weak) * share, HIGH)


def _passing(base: Chances) -> list[int]:
    return [case for case, chance in enumerate(base) if chance == HIGH]


def _trade(rng: random.Random, base: Chances) -> Chances:
    repaired = _repair(rng, base, 0.5)
    return _move(rng, repaired, _passing(base), (sum(repaired) - sum(base)) / (HIGH - LOW), LOW)


EDITS: dict[str, Callable[[random.Random, Chances], Chances]] = {
    "no-effect": lambda rng, base: base,
    "helpful": lambda rng, base: _repair(rng, base, 0.5),
    "modest": lambda rng, base: _repair(rng, base, 0.15),
    "harmful": lambda rng, base: _move(rng, base, _passing(base), len(_passing(base)) / 5, LOW),
    "trade": _trade,
    "repairs all": lambda rng, base: _repair(rng, base, 1),
    "repairs one": lambda rng, base: _move(rng, base, [base.index(min(base))], 1, HIGH),
    "repairs all, breaks one": lambda rng, base: _move(rng, _repair(rng, base, 1), _passing(base), 1, LOW),
    "breaks one": lambda rng, base: _move(rng, base, _passing(base), 1, LOW),
    "+0.1": lambda rng, base: [min(chance + 0.1, 1) for chance in base],
    "+0.2": lambda rng, base: [min(chance + 0.2, 1) for chance in base],
    "+0.3": lambda rng, base: [min(chance + 0.3, 1) for chance in base],
    "-0.2": lambda rng, base: [max(chance - 0.2, 0) for chance in base],
}


@dataclass(frozen=True)
class Scenario:
    cases: int
    edit: str
    shape: str = "standard"
    assertions: int = 1
    frozen: bool = False
    """As at temperature 0: a case's result is drawn once for each text, and then replayed."""
    outages: float = 0
    mishaps: bool = False
    """The outages look like something that a skill could cause, such as a reply that is cut off."""
    candidates: int = 1
    terms: Terms = field(default_factory=Terms)


class Student:
    """One suite and its baseline pass, on which candidates are tried in turn."""

    def __init__(self, scenario: Scenario, rng: random.Random) -> None:
        self.scenario, self.rng = scenario, rng
        self.base = [SHAPES[scenario.shape](rng) for _ in range(scenario.cases)]
        self.candidate = self.base
        self.batches = 0
        self._replays: dict[tuple[str, str], float] = {}
        self.baseline = {str(case): self.roll(Draw(str(case), "base", 0)) for case in range(scenario.cases)}

    @property
    def true_gain(self) -> float:
        return fmean(self.candidate) - fmean(self.base)

    def edit(self) -> None:
        self.candidate = EDITS[self.scenario.edit](self.rng, self.base)
        self._replays = {key: score for key, score in self._replays.items() if key[1] == "base"}

    def run(self, draws: Sequence[Draw]) -> list[DrawResult]:
        self.batches += math.ceil(len(draws) / self.scenario.terms.concurrency)
        return [self.roll(draw) for draw in draws]

    def roll(self, draw: Draw) -> DrawResult:
        scenario = self.scenario
        if scenario.outages and self.rng.random() < scenario.outages:
            return DrawResult(None, suspect=scenario.mishaps)
        chance = (self.base if draw.arm == "base" else self.candidate)[int(draw.case)]
        score = sum(self.rng.random() < chance for _ in range(scenario.assertions)) / scenario.assertions
        if scenario.frozen:
            score = self._replays.setdefault((draw.case, draw.arm), score)
        return DrawResult(score)


def gate(student: Student) -> Measurement:
    """Try each candidate at its share of the level, and stop at the first that is accepted."""
    scenario = student.scenario
    terms = replace(scenario.terms, level=scenario.terms.level / scenario.candidates)
    for _ in range(scenario.candidates):
        student.edit()
        measurement = compare(student.baseline, student.run, terms)
        if measurement.verdict == "better":
            break
    return measurement


def simulate(scenario: Scenario, trials: int, seed: str) -> list[tuple[Student, Measurement]]:
    return [(student, gate(student)) for student in students(scenario, trials, seed)]


def students(scenario: Scenario, trials: int, seed: str) -> list[Student]:
    name = f"{seed} {scenario.cases} {scenario.edit} {scenario.shape}"
    return [Student(scenario, random.Random(f"{name} {trial}")) for trial in range(trials)]
