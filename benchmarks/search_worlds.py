"""Simulated skills with several gaps, and a fallible writer. They say nothing of the quality of real edits.

Tasks are of several kinds, and the skill lacks a rule for some. Shown failures, the writer adds a rule for
each of the four commonest kinds among them. A rule may not work, an edit may open a gap, and every rule
makes the student a little less reliable. Cost is counted in rollouts: an edit costs one, and a quarter for
each run that it reads.
"""

import random
from collections import Counter
from typing import NamedTuple

RULES_IN_AN_EDIT = 4
LOST_TO_A_RULE = 0.004


class World(NamedTuple):
    kinds: int
    gaps: int
    passes_covered: float
    passes_gap: float
    rule_works: float
    edit_damages: float
    training_cases: int = 40
    held_out_cases: int = 30


WORLDS = {
    "weak student": World(12, 8, 0.8, 0.05, 0.6, 0.25),
    "strong student": World(12, 4, 0.97, 0.1, 0.8, 0.1),
    "few cases": World(6, 3, 0.95, 0.1, 0.7, 0.15, 12, 12),
    "nothing to gain": World(12, 0, 0.7, 0.7, 0, 0),
}


class Text(NamedTuple):
    gaps: frozenset[int]
    rules: int


class Trial:
    def __init__(self, world: World, budget: float, seed: int) -> None:
        self.left, self._world, self._dice = budget, world, random.Random(f"search {seed}")
        self.start = Text(frozenset(range(world.gaps)), 0)
        self.train, self.held_out = self._dealt(world.training_cases), self._dealt(world.held_out_cases)

    def true_score(self, text: Text) -> float:
        return sum(self.chance(text, kind) for kind in range(self._world.kinds)) / self._world.kinds

    def run(self, text: Text, kinds: list[int]) -> list[tuple[int, bool]]:
        self._charge(len(kinds))
        return [(kind, self._dice.random() < self.chance(text, kind)) for kind in kinds]

    def write(self, text: Text, runs: list[tuple[int, bool]]) -> Text:
        self._charge(1 + len(runs) / 4)
        ruled = Counter(kind for kind, passed in runs if not passed).most_common(RULES_IN_AN_EDIT)
        closed = {kind for kind, _ in ruled if self._dice.random() < self.chance_of_next_rule()}
        is_damaged = self._dice.random() < self._world.edit_damages
        opened = {self._dice.randrange(self._world.kinds)} if is_damaged else set()
        return Text(text.gaps - closed | opened, text.rules + len(ruled))

    def chance_of_next_rule(self) -> float:
        return self._world.rule_works

    def chance(self, text: Text, kind: int) -> float:
        usual = self._world.passes_gap if kind in text.gaps else self._world.passes_covered
        return usual * (1 - LOST_TO_A_RULE * text.rules)

    def _dealt(self, count: int) -> list[int]:
        order = self._dice.sample(range(self._world.kinds), self._world.kinds)
        self._dice.shuffle(cases := [order[number % len(order)] for number in range(count)])
        return cases

    def _charge(self, cost: float) -> None:
        self.left -= cost
        if self.left < 0:
            raise RuntimeError("The search or the confirmation spent more than its budget.")
