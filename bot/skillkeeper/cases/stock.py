"""A skill's drafts that are not in its eval files yet."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from skillkeeper.cases.needs import is_quoted_from
from skillkeeper.cases.writing import Additions, additions, with_additions
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.evals.loading import load_cases, load_queries, query_file
from skillkeeper.skills.skill import Skill
from skillkeeper.state.drafts import Draft, DraftedCase, DraftedQuery
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.store import State

MIN_QUERIES = 4
"""On each side."""


@dataclass(frozen=True)
class Stock:
    folder: SkillFolder
    skill: Skill
    drafts: Sequence[Draft]
    """All that were ever made for it."""
    decided: frozenset[str] = frozenset()
    """The ids of those that a maintainer has merged or declined."""

    @classmethod
    def of(cls, skill_id: str, folder: SkillFolder, skill: Skill, state: State) -> Self:
        drafts = state.read(f"drafts/{skill_id}", Draft)
        return cls(
            folder, skill, drafts, Ledger.of(skill_id, state).decided_drafts if drafts else frozenset()
        )

    def only(self, ids: Sequence[str]) -> "Stock":
        return Stock(self.folder, self.skill, [each for each in self.drafts if each.id in ids], self.decided)

    @cached_property
    def pending(self) -> list[Draft]:
        """Once any of a draft is in the eval files, the rest were left out on purpose."""
        if not (undecided := [each for each in self.drafts if each.id not in self.decided]):
            return []
        own, has_queries = load_cases(self.folder), not lacks_queries(self.folder)
        taken, pending = {name for case in own for name in (case.id, _plain(case.prompt))}, []
        for draft in undecided:
            names = {name for case in draft.cases for name in (case.id, _plain(case.prompt))}
            # A case lapses with the passage that it rests on, or it would defend what was changed on purpose.
            cases = tuple(case for case in draft.cases if is_quoted_from(case.basis, self.skill))
            queries = () if has_queries else draft.queries
            if (cases or queries) and not names & taken:
                pending.append(draft.model_copy(update={"cases": cases, "queries": queries}))
                taken, has_queries = taken | names, has_queries or bool(queries)
        return pending

    @property
    def cases(self) -> list[DraftedCase]:
        return [case for draft in self.pending for case in draft.cases]

    @property
    def queries(self) -> list[DraftedQuery]:
        return [query for draft in self.pending for query in draft.queries]

    @cached_property
    def additions(self) -> Additions:
        return additions(self.folder, self.cases, self.queries) if self.pending else {}

    @cached_property
    def stocked(self) -> SkillFolder:
        return with_additions(self.folder, self.additions)

    def was_tried(self, writer: str) -> bool:
        """The same writer would do no better on the same skill."""
        return any((each.skill_digest, each.writer) == (self.skill.digest, writer) for each in self.drafts)

    @property
    def has_harder(self) -> bool:
        return any(
            each.skill_digest == self.skill.digest
            or any(is_quoted_from(case.basis, self.skill) for case in each.cases)
            for each in self.drafts
            if each.harder
        )


def lacks_queries(folder: SkillFolder) -> bool:
    """A few that came from another format's graders cannot measure a description."""
    return not query_file(folder) and len(load_queries(folder)) < 2 * MIN_QUERIES


def _plain(prompt: str) -> str:
    return " ".join(prompt.lower().split())
