"""Which source each edit that really landed came from."""

from collections.abc import Sequence

from skillkeeper.skills.edits import Edit, FileChange
from skillkeeper.state.attention import Sign
from skillkeeper.state.proposal import SourcedEdit

_SIGNS: dict[frozenset[str], Sign] = {frozenset({"EXP"}): 1, frozenset({"SELF"}): -1}


def attribute(sourced: SourcedEdit, changes: Sequence[FileChange]) -> Sign:
    """+1 if realised and external, -1 if realised and the skill's own, 0 if mixed or not realised."""
    realised = any(
        _is_realised(sourced.edit, change) for change in changes if change.file == sourced.edit.file
    )
    return sign_of(sourced.sources) if realised else 0


def sign_of(sources: Sequence[str]) -> Sign:
    return _SIGNS.get(frozenset(source.partition("-")[0] for source in sources), 0)


def _is_realised(edit: Edit, change: FileChange) -> bool:
    """A later edit can undo an earlier one, and an edit can say what was there already."""
    old = _lines(edit.anchor) if edit.operation in ("replace", "delete") else set()
    new = _lines(edit.text) if edit.operation != "delete" else set()
    added, removed = new - old, old - new
    return (
        bool(added or removed)
        and all(line in change.added for line in added)
        and all(line in change.removed for line in removed)
    )


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text.splitlines() if line.strip()}
