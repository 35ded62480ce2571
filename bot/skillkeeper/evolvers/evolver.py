"""What an evolver is given, and what it returns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.proposal import Lesson, Proposal
from skillkeeper.state.steps import SearchStep
from skillkeeper.workshop import Workshop as Workshop


@dataclass(frozen=True)
class Evidence:
    """Training cases only: nothing that proposes an edit sees a held-out one."""

    skill: Skill
    rollouts: Sequence[tuple[Case, Rollout]]
    ledger: Ledger
    references: Mapping[str, str]
    round_number: int
    earlier: Sequence[SearchStep] = ()
    """The steps of this search so far. The skill has the edits of those that are `kept`."""
    room: int | None = None
    """How many tokens an edit may still add, if that is known."""
    training: Sequence[Case] = ()
    """All the training cases, whether or not they have been run."""
    spare: float = math.inf
    """How many more rollouts the search can pay for."""

    @property
    def attempt(self) -> int:
        """Counts from 1 over rounds and steps, so that a second try is not a copy of the first."""
        return (self.round_number - 1) * 100 + len(self.earlier) + 1

    @property
    def failures(self) -> list[tuple[Case, Rollout]]:
        return [
            (case, rollout) for case, rollout in self.rollouts if rollout.grade.failed and not case.is_query
        ]

    @property
    def misrouted(self) -> list[tuple[Case, Rollout]]:
        return [(case, rollout) for case, rollout in self.rollouts if rollout.grade.failed and case.is_query]


@dataclass(frozen=True)
class NewSkill:
    name: str
    description: str
    body: str
    cases: tuple[str, ...]
    """The ids of the training cases that it is for."""


@dataclass(frozen=True)
class Findings:
    lessons: tuple[Lesson, ...] = ()
    proposal: Proposal | None = None
    """Its edits apply to the skill, and have the sources SELF-1, SELF-2 and so on."""
    gaps: tuple[str, ...] = ()
    """What the bank is searched for: each flaw, with the skill's subject left out."""
    new_skill: NewSkill | None = None


class Evolver(Protocol):
    def propose(self, evidence: Evidence) -> Findings: ...


@dataclass(frozen=True)
class FirstOf:
    """The findings of the first evolver that has an edit to offer."""

    evolvers: Sequence[Evolver]

    def propose(self, evidence: Evidence) -> Findings:
        best = Findings()
        for evolver in self.evolvers:
            findings = evolver.propose(evidence)
            if findings.new_skill or (findings.proposal and findings.proposal.edits):
                return findings
            best = findings if findings.proposal else best
        return best
