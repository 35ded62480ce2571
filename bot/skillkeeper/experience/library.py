"""All the experience at hand: the repository's own bank, and the starter bank inside the package."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from skillkeeper.experience.export import Export
from skillkeeper.experience.likeness import duplicate_groups, joined
from skillkeeper.models.embeddings import Embedder
from skillkeeper.records import Record
from skillkeeper.state.bank import Bank, Entry, Event, Origin, Summary

STARTER_BANK = Path(__file__).with_name("starter_bank.json")


class Link(Record):
    """An entry with all that it rests on, or an event with its commit."""

    entry: Entry | None = None
    below: tuple["Link", ...] = ()
    event: Event | None = None
    origin: Origin | None = None


@dataclass(frozen=True)
class Library:
    bank: Bank
    with_starter: bool

    @cached_property
    def summaries(self) -> list[Summary]:
        return [*self.bank.summaries().values(), *self._starter.summaries]

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return {entry.id: entry for summary in self.summaries for entry in summary.entries}

    def distinct(self, embedder: Embedder) -> list[Entry]:
        """Stored entries stay as they were mined, so their duplicates are merged on reading."""
        merged = {group[0].id: joined(group) for group in duplicate_groups(embedder, self.entries.values())}
        return [merged[name] for name in self.entries if name in merged]

    def with_duplicates(self, embedder: Embedder, entry: Entry) -> Entry:
        return next((each for each in self.distinct(embedder) if each.id == entry.id), entry)

    def chain(self, entry: Entry) -> Link:
        below = (
            self.chain(self.entries[each]) if each in self.entries else self._events.get(each)
            for each in entry.supports
        )
        return Link(entry=entry, below=tuple(filter(None, below)))

    @cached_property
    def _events(self) -> dict[str, Link]:
        updates = (*self._starter.updates, *self.bank.updates().values())
        return {
            event.id: Link(event=event, origin=update.origin) for update in updates for event in update.events
        }

    @cached_property
    def _starter(self) -> Export:
        return Export.model_validate_json(STARTER_BANK.read_bytes()) if self.with_starter else Export()
