"""What a skill's turn is likely to cost, told from its size before anything has run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

from skillkeeper.cases.drafter import to_write
from skillkeeper.cases.needs import CASES_FOR_A_NEED, Brief
from skillkeeper.config import Config, Role
from skillkeeper.gate.paired.compare import expected_rollouts
from skillkeeper.models.budget import Usage
from skillkeeper.models.cli_endpoint import expected_run
from skillkeeper.models.prices import at_list_price
from skillkeeper.rounds.rehearsal import expected_rehearsal
from skillkeeper.skills.cases import Case, Side, on_side, uses
from skillkeeper.skills.skill import Skill
from skillkeeper.tokens import estimate_tokens

STEPS = 3
CONVERSATION_TOKENS = 1200
REPLY_TOKENS = 300
CASE_TOKENS = 400
WRITER_CALLS = 12
"""To locate and contrast each failure, then to propose, select, fuse and review."""


@dataclass(frozen=True)
class Forecast:
    config: Config
    skill: Skill
    cases: Sequence[Case]
    lacking: Mapping[Side, int]
    """The cases to be drafted."""

    @property
    def drafting(self) -> Usage:
        if not (written := to_write(sum(self.lacking.values()))):
            return Usage()
        read = sum(estimate_tokens(self.skill.texts[file]) for file in Brief(self.skill).shown)
        return _total(
            (self._call("writer", read, CASES_FOR_A_NEED * CASE_TOKENS), 1 + -(-written // CASES_FOR_A_NEED)),
            (self._call("reviewer", read + written * CASE_TOKENS), 1),
            (self._rollout("student", 0), written),
        )

    @property
    def round(self) -> Usage:
        """One that finds failures and goes through the gate."""
        training, held_out = (
            len(on_side(self.cases, side)) + self.lacking.get(side, 0) for side in ("train", "held-out")
        )
        gate = held_out + expected_rollouts(held_out)
        rehearsal = expected_rehearsal(training) * self.config.stages.rehearsal
        size = estimate_tokens(self.skill.document.text)
        return _total(
            (
                self.rollout,
                training + rehearsal + gate * (1 + len(self.config.models.other_students)),
            ),
            (self._rollout("teacher", size), self.config.teacher.failures),
            (self._call("writer", size), WRITER_CALLS),
        )

    @property
    def rollout(self) -> Usage:
        return self._rollout("student", estimate_tokens(self.skill.document.text))

    @property
    def total(self) -> Usage:
        return self.drafting.plus(self.round)

    def _rollout(self, role: Role, skill_tokens: int) -> Usage:
        is_owners = role == "student" and bool(self.config.agent.command)
        is_judged = bool(self.lacking) or uses(self.cases, "judged")
        steps = [] if is_owners else [(self._call(role, skill_tokens), STEPS)]
        if steps and role == "student" and self.config.student_is_cli:
            steps = [(expected_run(self.config.models.of(role)), 1)]
        return _total(*steps, *([(self._call("judge", REPLY_TOKENS), 1)] if is_judged else []))

    def _call(self, role: Role, read: int, written: int = REPLY_TOKENS) -> Usage:
        return at_list_price(self.config.models.of(role), read + CONVERSATION_TOKENS, written)


def _total(*parts: tuple[Usage, int]) -> Usage:
    return reduce(lambda total, part: total.plus(*part), parts, Usage())
