"""All that one pull request holds for a skill: its fixes, and then its measured edits."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self, get_args

from skillkeeper.cases.skill_drafts import SkillDrafts
from skillkeeper.gate.candidate import Candidate, FixCandidate
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.edits import EditError
from skillkeeper.skills.skill import Skill
from skillkeeper.state.audits import Audit
from skillkeeper.state.drafts import Draft
from skillkeeper.state.findings import Finding, Harm
from skillkeeper.state.fixes import Fixed
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.rounds import Round
from skillkeeper.state.store import State
from skillkeeper.state.visits import Visit


def has_had_a_proposal(ledger: Ledger) -> bool:
    return bool(ledger.accepted or ledger.fixes.ever_proposed)


class FixStep(NamedTuple):
    finding: Finding
    candidate: FixCandidate
    origin: Audit
    """The audit that wrote the fix."""


@dataclass(frozen=True)
class ChangeSet:
    skill_id: str
    skill: Skill
    """As it is on the base."""
    fixed: Fixed
    drafts: SkillDrafts
    """The drafts that the rounds were measured on, and that are not in the eval files."""
    rounds: Sequence[Round]
    is_measured: bool
    """Whether any round has been played on the fixed skill."""
    shortening: bool
    ledger: Ledger
    every_draft: Sequence[Draft]
    visits: Sequence[Visit] = ()

    @classmethod
    def of(cls, skill_id: str, folder: SkillFolder, ledger: Ledger, state: State, shortening: bool) -> Self:
        skill = folder.load()
        fixed = Fixed(skill) if shortening else ledger.fixes.on(skill)
        ledger = ledger.sound_for(fixed.skill)
        rounds = ledger.standing(fixed.skill.digest, shortening)
        drafts = SkillDrafts.of(skill_id, folder, fixed.skill, state)
        used, is_measured = drafts.only(rounds[0].setup.drafts if rounds else ()), rounds is not None
        visits = state.read(f"visits/{skill_id}", Visit) if rounds or fixed.findings else ()
        return cls(
            skill_id, skill, fixed, used, rounds or (), is_measured, shortening, ledger, drafts.all, visits
        )

    @cached_property
    def fixes(self) -> list[FixStep]:
        def steps(skill: Skill) -> Iterator[FixStep]:
            for finding in self.fixed.findings:
                assert finding.fix is not None
                candidate = FixCandidate(skill, finding.fix)
                yield FixStep(finding, candidate, self.ledger.fixes.origin_of(finding))
                skill = candidate.skill

        return list(steps(self.skill))

    @cached_property
    def edits(self) -> list[Candidate]:
        """The rounds' in turn, on top of the fixes, for as far as they apply."""
        edits, skill = [], self.fixed.skill
        with suppress(EditError):
            for each in self.rounds:
                assert each.proposal is not None
                skill = (candidate := Candidate(skill, each.proposal)).skill
                edits.append(candidate)
        return edits

    @property
    def ids(self) -> list[str]:
        """Empty when there is nothing to propose."""
        return [*self.fixed.ids, *(each.id for each in self.rounds)]

    @property
    def harm(self) -> tuple[int, ...]:
        """How many faults of each kind it mends, the worst first. A measured edit mends what misleads."""
        harms = [*(each.harm for each in self.fixed.findings), *("misleads" for _ in self.rounds)]
        return tuple(map(harms.count, get_args(Harm)))

    @cached_property
    def audits(self) -> list[Audit]:
        """Those of this version of the skill, and those that wrote its fixes. Oldest first."""
        origins = {step.origin.at for step in self.fixes}
        every = self.ledger.audits if self.fixed.audit else ()
        return [each for each in every if each.skill_digest == self.skill.digest or each.at in origins]

    def history_of(self, accepted: Round) -> list[Round]:
        """The rounds that wrote its edit, revised it and measured it. Oldest first."""
        return [*(each for each in self.ledger.rounds if each.id in accepted.replaces), accepted]
