"""The experience bank: events from diffs, and the patterns and insights drawn from them."""

from typing import Literal
from urllib.parse import quote

from skillkeeper.records import Record
from skillkeeper.skills.layout import Component
from skillkeeper.state.store import Hex, State, Stored

Level = Literal["pattern", "skill insight", "domain insight"]


class Origin(Record):
    skill: str
    commit: Hex
    source: str = ""
    """The repository's name or web address. Empty for the repository that holds the bank."""
    version: str = ""
    """Where the source publishes versions and not commits."""

    @property
    def label(self) -> str:
        return f"{self.skill} {self.version or self.commit[:7]}"

    @property
    def in_words(self) -> str:
        at = f"version {self.version}" if self.version else f"commit {self.commit[:7]}"
        return f"{at} of the skill {self.skill}"

    def link(self, own_site: str | None = None) -> str | None:
        site = self.source or own_site or ""
        if not site.startswith(("https://", "http://")):
            return None
        return quote(site if self.version else f"{site}/commit/{self.commit}", safe=":/%")


class Event(Record):
    id: str
    segment: str
    components: tuple[Component, ...]
    operation: str
    intent: str


class DistilledUpdate(Stored):
    diff: str
    """Names the diff's content, so that it is paid for once."""
    skill_id: str
    origin: Origin
    reverted: bool
    events: tuple[Event, ...]

    @property
    def folder(self) -> str:
        return "bank/updates"


class Entry(Record):
    id: str
    level: Level
    guidance: str
    applies_when: str
    symptom: str = ""
    """How the fault shows. Empty where nothing was wrong."""
    look_for: str = ""
    """A check that finds the fault in another skill."""
    warning: bool = False
    """Drawn from changes that were reverted: what to avoid, never advice."""
    supports: tuple[str, ...]
    """Ids of the events or entries one level down."""
    origins: tuple[Origin, ...]


class Summary(Stored):
    """The entries for one skill or one domain. A later summary of a subject replaces an earlier one."""

    subject: str
    domain: str
    evidence: str
    """Names what it was drawn from, so that it is redone only when that changes."""
    entries: tuple[Entry, ...]

    @property
    def folder(self) -> str:
        return "bank/summaries"

    @property
    def is_of_domain(self) -> bool:
        return self.subject == self.domain


class Bank:
    def __init__(self, state: State) -> None:
        self.state = state

    def updates(self) -> dict[str, DistilledUpdate]:
        return {update.diff: update for update in self.state.read("bank/updates", DistilledUpdate)}

    def summaries(self) -> dict[str, Summary]:
        return {summary.subject: summary for summary in self.state.read("bank/summaries", Summary)}

    def entries(self) -> list[Entry]:
        return [entry for summary in self.summaries().values() for entry in summary.entries]
