"""A bank that is fit to pass on, as the starter bank is."""

from collections.abc import Iterator
from typing import Self

from skillkeeper.experience.likeness import duplicate_groups, joined
from skillkeeper.models.embeddings import Embedder
from skillkeeper.records import Record
from skillkeeper.state.bank import Bank, DistilledUpdate, Entry, Summary
from skillkeeper.state.store import Hex


class Source(Record):
    repository: str
    """Its web address, as the entries' origins have it."""
    licence: str
    commit: Hex
    """The newest that was read."""


class Export(Record):
    sources: tuple[Source, ...] = ()
    summaries: tuple[Summary, ...] = ()
    updates: tuple[DistilledUpdate, ...] = ()

    @property
    def entries(self) -> list[Entry]:
        return [entry for summary in self.summaries for entry in summary.entries]

    def merged(self, embedder: Embedder) -> Self:
        """Entries that say the same become one, and what rested on any of them rests on that one."""
        groups = duplicate_groups(embedder, self.entries)
        by_id = {entry.id: entry for entry in self.entries}
        kept_id = {entry.id: group[0].id for group in groups for entry in group}

        def events_under(entry: Entry) -> Iterator[str]:
            for each in entry.supports:
                yield from events_under(by_id[each]) if each in by_id else [each]

        def as_one(first: Entry, *others: Entry) -> Entry:
            # An insight that joins a pattern brings its events, not its patterns, so that no chain loops.
            supports = [kept_id.get(each, each) for each in first.supports]
            supports += (each for other in others for each in events_under(other))
            return joined([first, *others]).model_copy(update={"supports": tuple(dict.fromkeys(supports))})

        return self._holding({group[0].id: as_one(*group) for group in groups})

    def without(self, repository: str) -> Self:
        """Less all that draws on the repository `owner/name`, even in part."""

        def is_it(address: str) -> bool:
            return f"/{address}".lower().rstrip("/").removesuffix(".git").endswith(f"/{repository.lower()}")

        gone = {event.id for each in self.updates if is_it(each.origin.source) for event in each.events}
        kept = {each.id: each for each in self.entries}
        gone |= {each.id for each in self.entries if any(is_it(origin.source) for origin in each.origins)}
        while above := [name for name, each in kept.items() if gone & {name, *each.supports}]:
            gone |= {kept.pop(name).id for name in above}
        sources = tuple(each for each in self.sources if not is_it(each.repository))
        return self._holding(kept).model_copy(update={"sources": sources})

    def _holding(self, kept: dict[str, Entry]) -> Self:
        """With no quotation from a diff, and no event that nothing rests on."""
        cited = {each for entry in kept.values() for each in entry.supports}
        summaries = [
            each.model_copy(update={"entries": tuple(kept[e.id] for e in each.entries if e.id in kept)})
            for each in self.summaries
        ]
        updates = [
            each.model_copy(
                update={
                    "events": tuple(
                        e.model_copy(update={"segment": ""}) for e in each.events if e.id in cited
                    )
                }
            )
            for each in self.updates
        ]
        return self.model_copy(
            update={
                "summaries": tuple(each for each in summaries if each.entries),
                "updates": tuple(each for each in updates if each.events),
            }
        )


def exported(bank: Bank, embedder: Embedder) -> Export:
    whole = Export(summaries=tuple(bank.summaries().values()), updates=tuple(bank.updates().values()))
    return whole.merged(embedder)
