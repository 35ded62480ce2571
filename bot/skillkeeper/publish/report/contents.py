"""What the page says, gathered from the state branch."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar, get_args
from urllib.parse import quote

from skillkeeper.errors import SkillError
from skillkeeper.gate.candidate import FixCandidate
from skillkeeper.models.budget import Usage
from skillkeeper.publish.branch_names import branch_of
from skillkeeper.publish.report.cases import CaseGroup, draft_group, run_group
from skillkeeper.publish.spending import usage_by_month
from skillkeeper.publish.standings import Standing, standings_with_ledgers
from skillkeeper.rollouts.local_reports import LocalCommand, saved_locally
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.state.audits import Audit
from skillkeeper.state.case_reports import case_reports
from skillkeeper.state.drafts import Draft
from skillkeeper.state.feedback import Feedback
from skillkeeper.state.findings import Finding
from skillkeeper.state.fixes import has_fix
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.rounds import Round
from skillkeeper.state.store import State

MOST_LISTED = 12
"""Of a skill's rounds, past fixes and maintainers' actions, and of months."""
MOST_DRAFTS = 3

Item = TypeVar("Item")


@dataclass(frozen=True)
class Played:
    number: int
    """Its place in the skill's whole ledger: a record's own number starts again when the inputs change."""
    anchor: str
    record: Round
    fate: Feedback | None
    is_pending: bool
    has_detail: bool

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
    state: State
    root: Path
    is_whole: bool
    """Nothing of its history is to be left out."""

    def latest(self, items: Sequence[Item], most: int = MOST_LISTED) -> Sequence[Item]:
        return items if self.is_whole else items[-most:]

    @cached_property
    def rounds(self) -> list[Played]:
        pending, count = {id(each) for each in self._pending()}, len(self.ledger.rounds)

        def played(number: int, record: Round) -> Played:
            is_pending = id(record) in pending
            has_detail = self.is_whole or is_pending or number == count
            return Played(
                number, f"{self.anchor}.{number}", record, self._fate(record), is_pending, has_detail
            )

        return [played(*each) for each in enumerate(self.ledger.rounds, start=1)]

    @cached_property
    def listed_rounds(self) -> list[Played]:
        first = len(self.rounds) - len(self.latest(self.rounds))
        return [each for each in self.rounds if each.number > first or each.is_pending]

    @cached_property
    def listed_fixes(self) -> list[Fault]:
        past = [each for each in self.fixes if each.outcome != "proposed"]
        return [*(each for each in self.fixes if each.outcome == "proposed"), *self.latest(past)]

    @cached_property
    def drafts(self) -> list[Draft]:
        return self.state.read(f"drafts/{self.standing.id}", Draft)

    @cached_property
    def _local_groups(self) -> list[CaseGroup]:
        saved = {each: saved_locally(each, self.root, self.standing.path) for each in get_args(LocalCommand)}
        return [run_group(command, record) for command, record in saved.items() if record]

    @property
    def case_groups(self) -> list[CaseGroup]:
        """Newest first. Only these records of cases are read, however many there are."""
        skill_id = self.standing.id
        groups = [*self._local_groups]
        for played in self.rounds:
            if played.has_detail and (record := case_reports(self.state, skill_id, played.record.id)):
                groups.append(run_group("round", record, played.number))
        for draft in self.latest(self.drafts, MOST_DRAFTS):
            groups.append(draft_group(draft, case_reports(self.state, skill_id, draft.id)))
        return sorted(groups, key=lambda group: group.at, reverse=True)

    @property
    def left_out(self) -> dict[str, int]:
        """How many of each kind of thing have not even a line."""
        counts = {
            "round": len(self.rounds) - len(self.listed_rounds),
            "fix": len(self.fixes) - len(self.listed_fixes),
            "draft": len(self.drafts) - len(self.latest(self.drafts, MOST_DRAFTS)),
            "action": len(self.ledger.feedback) - len(self.latest(self.ledger.feedback)),
        }
        return {kind: count for kind, count in counts.items() if count}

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
        has_cases = self.ledger.rounds or self.drafts or self._local_groups
        return bool(has_cases or self.ledger.feedback or self.fixes or self.unfixed or has_gaps)

    @property
    def need(self) -> str:
        """A run that was stopped leaves its accepted edit without a branch, and that awaits review too."""
        return "review" if any(each.is_pending for each in self.rounds) else self.standing.needs or "nothing"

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
    root: Path
    commit: str
    web: str | None
    """The address of the repository that holds the bank."""


@dataclass(frozen=True)
class Contents:
    heading: Heading
    stories: list[Story]
    months: dict[str, Usage]
    is_whole: bool

    @classmethod
    def read(
        cls,
        state: State,
        heading: Heading,
        skills: Mapping[str, SkillFolder],
        webs: Mapping[str, str | None],
        is_whole: bool,
    ) -> Self:
        """`skills` and `webs` are by skill id."""
        stories = [
            Story(row, skills[row.id], ledger, webs[row.id], state, heading.root, is_whole)
            for row, ledger in standings_with_ledgers(state, skills)
        ]
        return cls(heading, stories, usage_by_month(state), is_whole)

    @cached_property
    def rounds(self) -> list[Played]:
        return [played for story in self.stories for played in story.rounds]

    @property
    def pending(self) -> list[tuple[Story, Played]]:
        return [(story, played) for story in self.stories for played in story.rounds if played.is_pending]

    @property
    def listed_months(self) -> list[tuple[str, Usage]]:
        months = list(self.months.items())
        return months if self.is_whole else months[-MOST_LISTED:]

    @property
    def needs(self) -> Counter[str]:
        """How many of the skills that were worked on need each thing of a person."""
        return Counter(story.need for story in self.stories if story.was_visited)

    @property
    def outcomes(self) -> Counter[str]:
        fixes = (fault.outcome for story in self.stories for fault in story.fixes)
        return Counter([*(played.outcome for played in self.rounds), *fixes])

    @property
    def pending_fixes(self) -> list[tuple[Story, Fault]]:
        return [(story, each) for story in self.stories for each in story.fixes if each.outcome == "proposed"]
