"""Keeping the record of a long search within what `publish` takes in."""

from collections.abc import Mapping

from skillkeeper.state.bank import Entry
from skillkeeper.state.rounds import Round
from skillkeeper.state.steps import SearchStep

MAX_RECORD_BYTES = 2 << 20
# Redaction can still lengthen the text a little.
_ROOM = MAX_RECORD_BYTES * 7 // 8


def fitted(record: Round) -> Round:
    """Only what illustrates is shed. The change, its sources and every figure stay."""
    if _fits(record):
        return record
    record = record.model_copy(update={"steps": tuple(map(_in_outline, record.steps))})
    for most in (64, 16, 4, 1):
        if not _fits(record):
            less = {"lessons": record.lessons[:most], "experience": _with_links(record.experience, most)}
            record = record.model_copy(update=less)
    return record


def _fits(record: Round) -> bool:
    return len(record.model_dump_json(indent=1).encode()) <= _ROOM


def _in_outline(step: SearchStep) -> SearchStep:
    """The round itself holds the kept steps' lessons, entries and edits."""
    proposal = step.proposal and step.proposal.model_copy(update={"edits": ()})
    less = {"lessons": (), "diff": "", "experience": _with_links(step.experience, 1), "proposal": proposal}
    return step.model_copy(update=less)


def _with_links(entries: Mapping[str, Entry], most: int) -> dict[str, Entry]:
    return {
        name: each.model_copy(update={"origins": each.origins[:most], "supports": each.supports[:most]})
        for name, each in entries.items()
    }
