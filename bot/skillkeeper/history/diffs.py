"""What the distiller reads: an update's diff without the noise, cut to a size."""

import hashlib
import posixpath
from collections.abc import Iterator
from dataclasses import dataclass

from skillkeeper.git.diffs import hunks_between
from skillkeeper.git.repository import Repository
from skillkeeper.git.trees import TreeChange
from skillkeeper.history.blobs import Blobs
from skillkeeper.history.comparison import compare
from skillkeeper.history.edits import edits_in
from skillkeeper.history.hunks import Hunk, fit, parse_hunks
from skillkeeper.history.messages import messages_for
from skillkeeper.history.records import History, Update
from skillkeeper.redaction import redacted
from skillkeeper.skills.layout import ROOT, component_of
from skillkeeper.tokens import characters_within, estimate_tokens, most_characters

MAX_TOKENS = 4000
MAX_MESSAGES, MAX_MESSAGE_CHARACTERS = 8, 600

_READING_ORDER = ("instructions", "references", "scripts", "templates", "configurations")


@dataclass(frozen=True)
class UpdateDiff:
    key: str  # the same for the same change, in any skill or repository
    text: str
    messages: tuple[str, ...]
    omitted_hunks: int  # left out or cut short to fit the cap


def distillable(history: History) -> list[Update]:
    """An update to eval files alone is of kind `other`, so none is among these."""
    return [update for update in history.updates if update.kind == "substantive" and not update.by_bot]


def diff_for_distilling(repository: Repository, update: Update, max_tokens: int = MAX_TOKENS) -> UpdateDiff:
    """The text is empty unless the update is substantive."""
    home = Repository(repository.root / update.submodule) if update.submodule else repository
    blobs, swept = Blobs(home), set(update.swept)
    hunks = [hunk for change in sorted(update.files, key=_priority) for hunk in _hunks(blobs, change, swept)]
    text, omitted = _fitted(hunks, max_tokens)
    return UpdateDiff(_key(text), text, _messages(home, update), omitted)


def _fitted(hunks: list[Hunk], max_tokens: int) -> tuple[str, int]:
    """Hunks are fitted by characters. How many of those the cap allows depends on the text."""
    room = most_characters(max_tokens)
    text, omitted = fit(hunks, room)
    while estimate_tokens(text) > max_tokens:
        text, omitted = fit(hunks, room := min(room - 1, characters_within(text, max_tokens)))
    return text, omitted


def _priority(change: TreeChange) -> tuple[bool, int]:
    """A deleted file says least for its length."""
    return change.new is None, _READING_ORDER.index(component_of(change.path))


def _hunks(blobs: Blobs, change: TreeChange, swept: set[str]) -> Iterator[Hunk]:
    old, new = blobs.read(change.old), blobs.read(change.new)
    if not isinstance(old, str) and not isinstance(new, str):
        wanted = {edit.key for edit in compare(blobs, change).edits} - swept
        for raw, hunk in parse_hunks(_header(change), hunks_between(old, new)):
            if any(edit.key in wanted for edit in edits_in(raw)):
                yield hunk


def _header(change: TreeChange) -> str:
    path = change.path if change.path.isprintable() else ascii(change.path)[1:-1]
    old, new = f"a/{path}" if change.old else "/dev/null", f"b/{path}" if change.new else "/dev/null"
    return f"--- {old}\n+++ {new}\n"


def _messages(home: Repository, update: Update) -> tuple[str, ...]:
    folders = {update.path, update.moved_from or update.path}
    files = [posixpath.join(folder, change.path) for folder in folders for change in update.files]
    inside = [path.removeprefix(f"{update.submodule or ROOT}/") for path in files]
    messages = messages_for(home, update.commit, inside)
    return tuple(redacted(message).strip()[:MAX_MESSAGE_CHARACTERS] for message in messages[:MAX_MESSAGES])


def _key(text: str) -> str:
    """Line numbers differ between copies of one change."""
    lines = [line for line in text.split("\n") if not line.startswith("@@")]
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()[:32]
