"""A skill before and after a proposal or a fix."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from skillkeeper.skills.edits import Edit, FileChange, apply_edits, changes_between
from skillkeeper.skills.skill import Skill
from skillkeeper.state.findings import Fix
from skillkeeper.state.proposal import Proposal


@dataclass(frozen=True)
class EditedSkill(ABC):
    base: Skill

    @property
    @abstractmethod
    def edits(self) -> Sequence[Edit]: ...

    @cached_property
    def skill(self) -> Skill:
        return apply_edits(self.base, self.edits)

    @cached_property
    def changes(self) -> list[FileChange]:
        return changes_between(self.base, self.skill)

    @property
    def diff(self) -> str:
        return "".join(change.patch for change in self.changes)

    @property
    def added(self) -> str:
        return "\n".join(change.added for change in self.changes)

    @property
    def tokens_added(self) -> int:
        return self.skill.tokens - self.base.tokens


@dataclass(frozen=True)
class Candidate(EditedSkill):
    proposal: Proposal

    @property
    def edits(self) -> Sequence[Edit]:
        return [sourced.edit for sourced in self.proposal.edits]


@dataclass(frozen=True)
class FixCandidate(EditedSkill):
    fix: Fix

    @property
    def edits(self) -> Sequence[Edit]:
        return self.fix.edits

    @cached_property
    def skill(self) -> Skill:
        return self.fix.applied_to(self.base)
