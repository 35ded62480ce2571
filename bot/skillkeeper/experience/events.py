"""Splitting diffs into update events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

from pydantic import Field

from skillkeeper.config.models import LOCAL_PREFIX
from skillkeeper.experience.bounds import bounded
from skillkeeper.history.diffs import UpdateDiff
from skillkeeper.history.records import Update
from skillkeeper.models.client import Models
from skillkeeper.models.structured import Sentences
from skillkeeper.records import Record
from skillkeeper.redaction import redacted
from skillkeeper.skills.layout import Component
from skillkeeper.state.bank import DistilledUpdate, Event, Origin
from skillkeeper.templates import prompt

BATCH_CHARACTERS = 24_000
BATCH_UPDATES = 8
EVENTS_A_DIFF = 3
MAX_SEGMENT = 300


@dataclass(frozen=True)
class UpdateWithDiff:
    update: Update
    diff: UpdateDiff
    origin: Origin


class DraftEvent(Record):
    diff: int
    segment: Sentences
    components: list[Component] = Field(json_schema_extra={"maxItems": len(get_args(Component))})
    operation: Sentences
    intent: Sentences


class DraftEvents(Record):
    events: list[DraftEvent]


def batches(changes: Sequence[UpdateWithDiff], writer: str) -> Iterator[list[UpdateWithDiff]]:
    """Small diffs share a call, so that the instructions are paid for once."""
    # A small model stops after the first diff, and its instructions are cached anyway.
    most = 1 if writer.startswith(LOCAL_PREFIX) else BATCH_UPDATES
    batch: list[UpdateWithDiff] = []
    for change in changes:
        size = sum(len(each.diff.text) for each in (*batch, change))
        if batch and (size > BATCH_CHARACTERS or len(batch) == most):
            yield batch
            batch = []
        batch.append(change)
    if batch:
        yield batch


def extract_events(models: Models, batch: Sequence[UpdateWithDiff]) -> list[DistilledUpdate]:
    asked = prompt("experience/prompts/events", changes=batch, redacted=redacted)
    drafts = models.ask("writer", asked, bounded(DraftEvents, events=EVENTS_A_DIFF * len(batch))).events
    return [
        _distilled(change, [draft for draft in drafts if draft.diff == number])
        for number, change in enumerate(batch, start=1)
    ]


def _distilled(change: UpdateWithDiff, drafts: Sequence[DraftEvent]) -> DistilledUpdate:
    events = (
        Event(
            id=f"{change.diff.key[:10]}.{number}",
            # The bank is pushed to this repository's remote, where another's text may not belong.
            segment="" if change.origin.source else draft.segment[:MAX_SEGMENT],
            components=tuple(dict.fromkeys(draft.components)),
            operation=draft.operation,
            intent=draft.intent,
        )
        for number, draft in enumerate(drafts, start=1)
        if quotes_a_change(draft.segment, redacted(change.diff.text))
    )
    return DistilledUpdate(
        diff=change.diff.key,
        skill_id=change.update.skill_id,
        origin=change.origin,
        reverted=change.update.reverted,
        events=tuple(events),
    )


def quotes_a_change(segment: str, diff: str) -> bool:
    """Whether every line of `segment` is part of a line that the diff adds or removes.

    Models often miscopy backticks, so those count only in a line that has nothing else.
    """
    lines = [
        line
        for line in diff.splitlines()
        if line.startswith(("+", "-")) and not line.startswith(("+++ ", "--- "))
    ]
    changed = " ".join(" ".join(line[1:] for line in lines).split())
    quoted = [" ".join(line.lstrip("+- ").split()) for line in segment.splitlines()]
    unmarked = changed.replace("`", "")
    return any(quoted) and all(
        line.replace("`", "") in unmarked if line.strip("`") else line in changed for line in quoted
    )
