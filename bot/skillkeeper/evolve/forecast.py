"""What a skill's turn is likely to cost, told from its size before anything has run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

from skillkeeper.cases.cost import drafting_cost
from skillkeeper.config import Config, Role
from skillkeeper.evolve.search import BATCH
from skillkeeper.gate.cost import expected_rollouts
from skillkeeper.models.budget import Usage
from skillkeeper.models.call_cost import at_list_price
from skillkeeper.models.call_limits import reply_limit
from skillkeeper.models.cli_endpoint import expected_run
from skillkeeper.progress import counted
from skillkeeper.skills.cases import Case, Side, on_side, uses
from skillkeeper.skills.skill import Skill
from skillkeeper.tokens import estimate_tokens

AGENT_STEPS = 3
CONVERSATION_TOKENS = 1200
REPLY_TOKENS = 300
QUERY_TOKENS = 800
WRITER_CALLS = 8
"""In a step: to locate and contrast two or three failures, then to propose, select and fuse."""
SEARCH_STEPS = 2


@dataclass(frozen=True)
class Forecast:
    config: Config
    skill: Skill
    cases: Sequence[Case]
    lacking: Mapping[Side, int]
    """The cases to be drafted."""

    @property
    def drafting(self) -> Usage:
        return drafting_cost(
            self.skill, self.lacking, self._call, lambda size: self._rollout("student", size)
        )

    @property
    def round(self) -> Usage:
        """A short search that finds failures, and its confirmation."""
        training, held_out = (
            len(on_side(self.cases, side)) + self.lacking.get(side, 0) for side in ("train", "held-out")
        )
        rollouts = min(training, BATCH) * SEARCH_STEPS + training
        rollouts += expected_rollouts(held_out) * (1 + len(self.config.models.other_students))
        size = estimate_tokens(self.skill.document.text)
        return _total(
            (self.rollout, min(rollouts, self.config.budget.rollouts or rollouts)),
            (self._rollout("teacher", size), SEARCH_STEPS * min(self.config.teacher.failures, 2)),
            (self._call("writer", size), SEARCH_STEPS * WRITER_CALLS),
        )

    @property
    def largest_reply(self) -> Usage:
        """Of the calls in a rollout."""
        roles: list[Role] = ["student"] * (not self.config.agent.command)
        roles += ["judge"] * uses(self.cases, "judged")
        size, models = estimate_tokens(self.skill.document.text), self.config.models
        calls = (self._call(role, 4 * size, reply_limit(models.of(role))) for role in roles)
        return max(calls, key=lambda each: (each.usd, each.tokens), default=Usage())

    @property
    def queries(self) -> Usage:
        """Drafting the trigger queries."""
        return self._call("writer", estimate_tokens(self.skill.document.text), QUERY_TOKENS)

    @property
    def steps(self) -> list[str]:
        drafted = sum(self.lacking.values())
        search = f"search for an edit with {counted(len(self.cases) + drafted, 'case')}"
        return [f"draft {counted(drafted, 'case')}", search] if drafted else [search]

    def in_words(self, fits: bool) -> str:
        doubt = " That is over the budget: it would search less, or stop after its first training cases."
        return f"It would {', then '.join(self.steps)}: about {self.total}.{doubt * (not fits)}"

    @property
    def rollout(self) -> Usage:
        return self._rollout("student", estimate_tokens(self.skill.document.text))

    @cached_property
    def total(self) -> Usage:
        return self.drafting.plus(self.round)

    def _rollout(self, role: Role, skill_tokens: int) -> Usage:
        is_owners = role == "student" and bool(self.config.agent.command)
        is_judged = bool(self.lacking) or uses(self.cases, "judged")
        steps = [] if is_owners else [(self._call(role, skill_tokens), AGENT_STEPS)]
        if steps and role == "student" and self.config.student_is_cli:
            steps = [(expected_run(self.config.models.of(role)), 1)]
        return _total(*steps, *([(self._call("judge", REPLY_TOKENS), 1)] if is_judged else []))

    def _call(self, role: Role, read: int, written: int = REPLY_TOKENS) -> Usage:
        return at_list_price(self.config.models.of(role), read + CONVERSATION_TOKENS, written)


def _total(*parts: tuple[Usage, int]) -> Usage:
    return reduce(lambda total, part: total.plus(*part), parts, Usage())
