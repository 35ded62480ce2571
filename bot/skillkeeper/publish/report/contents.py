"""What the page says, gathered from the state branch."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Self
from urllib.parse import quote

from skillkeeper.errors import SkillError
from skillkeeper.gate.candidate import FixCandidate
from skillkeeper.models.budget import Usage
from skillkeeper.publish.dashboard import usage_by_month
from skillkeeper.publish.plan import branch_of
from skillkeeper.publish.standings import Standing, standings_with_ledgers
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.state.audits import Audit
from skillkeeper.state.feedback import Feedback
from skillkeeper.state.findings import Finding
from skillkeeper.state.fixes import has_fix
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.rounds import Round
from skillkeeper.state.store import State


@dataclass(frozen=True)
class Played:
    number: int
    """Its place in the skill's whole ledger: a record's own number starts again when the inputs change."""
    anchor: str
    record: Round
    fate: Feedback | None
    is_pending: bool

    @property
    def outcome(self) -> str:
        return self.fate.kind if self.fate else self.record.ending

    @property
    def branch(self) -> str:
        return branch_of(self.record.setup.skill_id, self.record.setup.shortening)

    @property
    def training_score(self) -> float | None:
        cases = self.record.training_cases
        return 1 - self.record.training_failures / cases if cases else None

    @property
    def held_out(self) -> tuple[float, float] | None:
        """The score before and after the edit."""
        measured = self.record.measurement
        if measured is None or measured.before is None or measured.after is None:
            return None
        return measured.before, measured.after


@dataclass(frozen=True)
class Fault:
    anchor: str
    finding: Finding
    outcome: str
    """`proposed`, what a maintainer did with its fix or, if it has none, its kind of proof."""
    diff: str = ""
    origin: Audit | None = None
    """The audit that wrote its fix."""


@dataclass(frozen=True)
class Story:
    """One skill's part of the page."""

    standing: Standing
    folder: SkillFolder
    ledger: Ledger
    web: str | None
    """The address of the repository that its commits and pull requests are in."""

    @cached_property
    def rounds(self) -> list[Played]:
        pending = list(self._pending())
        return [
            Played(number, f"{self.anchor}.{number}", each, self._fate(each), each in pending)
            for number, each in enumerate(self.ledger.rounds, start=1)
        ]

    @cached_property
    def fixes(self) -> list[Fault]:
        """Those that await a maintainer, then those that were merged or reverted."""
        fixes, waiting = self.ledger.fixes, self.standing.fixed.findings
        skill = self.folder.load() if waiting else None
        shown = {}
        for finding in waiting:
            assert finding.fix is not None
            assert skill is not None
            candidate = FixCandidate(skill, finding.fix)
            shown[finding.fix.id], skill = (finding, candidate.diff), candidate.skill
        left = {each.fix.id for each in self.standing.fixed.unfixed if each.fix}
        fates = dict.fromkeys(self._fixes_merged_by_hand(), "merged") | {
            name: each.kind for name, each in fixes.fates.items()
        }
        past = {name: (fixes.ever_proposed[name], "") for name in fates if name not in {*shown, *left}}
        undecided = "ignored" if self.ledger.is_ignored else "proposed"
        return [
            Fault(
                f"{self.anchor}.fix.{name}",
                finding,
                fates.get(name, undecided),
                diff,
                fixes.origin_of(finding),
            )
            for name, (finding, diff) in (shown | past).items()
        ]

    def _fixes_merged_by_hand(self) -> list[str]:
        proposed = self.ledger.fixes.ever_proposed
        with suppress(SkillError):
            if skill := proposed and self.folder.load():
                return [name for name, each in proposed.items() if each.fix and has_fix(skill, each.fix)]
        return []

    @property
    def unfixed(self) -> list[Fault]:
        found = enumerate(self.standing.fixed.unfixed, start=1)
        return [Fault(f"{self.anchor}.fault.{number}", each, each.proof) for number, each in found]

    @property
    def anchor(self) -> str:
        return f"skill.{self.standing.id}"

    @property
    def has_history(self) -> bool:
        has_gaps = (audit := self.standing.fixed.audit) and (audit.unchecked or audit.unread)
        return bool(self.ledger.rounds or self.ledger.feedback or self.fixes or self.unfixed or has_gaps)

    @property
    def was_visited(self) -> bool:
        return self.has_history or self.standing.ending != "not_run"

    def link(self, kind: str, name: object) -> str | None:
        return quote(f"{self.web}/{kind}/{name}", safe=":/%") if self.web else None

    def _fate(self, record: Round) -> Feedback | None:
        """Two runs at once give their rounds one id, and only an accepted one was proposed."""
        return self.ledger.fates.get(record.id) if record.ending == "accepted" else None

    def _pending(self) -> Iterator[Round]:
        """A branch that was merged by hand leaves no feedback, so the skill itself is asked."""
        for chain in () if self.ledger.is_ignored else filter(None, map(self.ledger.pending, (False, True))):
            with suppress(SkillError):
                skill = self.folder.load()
                if skill.digest != chain[-1].candidate_digest and not chain[-1].stands_in(skill):
                    yield from chain


@dataclass(frozen=True)
class Heading:
    name: str
    commit: str
    web: str | None
    """The address of the repository that holds the bank."""


@dataclass(frozen=True)
class Contents:
    heading: Heading
    stories: list[Story]
    months: dict[str, Usage]

    @classmethod
    def read(
        cls, state: State, heading: Heading, skills: Mapping[str, SkillFolder], webs: Mapping[str, str | None]
    ) -> Self:
        """`skills` and `webs` are by skill id."""
        stories = [
            Story(row, skills[row.id], ledger, webs[row.id])
            for row, ledger in standings_with_ledgers(state, skills)
        ]
        return cls(heading, stories, usage_by_month(state))

    @cached_property
    def rounds(self) -> list[Played]:
        return [played for story in self.stories for played in story.rounds]

    @property
    def pending(self) -> list[tuple[Story, Played]]:
        return [(story, played) for story in self.stories for played in story.rounds if played.is_pending]

    @property
    def outcomes(self) -> Counter[str]:
        fixes = (fault.outcome for story in self.stories for fault in story.fixes)
        return Counter([*(played.outcome for played in self.rounds), *fixes])

    @property
    def pending_fixes(self) -> list[tuple[Story, Fault]]:
        return [(story, each) for story in self.stories for each in story.fixes if each.outcome == "proposed"]
