"""Saying no on a local checkout, as closing a pull request does on a forge."""

from collections.abc import Iterator
from dataclasses import dataclass

from skillkeeper.cases.skill_drafts import SkillDrafts
from skillkeeper.publish.listening import kept_text, record_feedback
from skillkeeper.records import digest
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.state.feedback import Feedback
from skillkeeper.state.ledger import Ledger, not_in
from skillkeeper.state.store import State, now


@dataclass(frozen=True)
class Declined:
    name: str
    path: str
    edits: int = 0
    cases: int = 0
    fixes: int = 0


def decline_proposals(state: State, skill_id: str, folder: SkillFolder, why: str) -> Declined:
    """A fix or an edit that the skill has taken in is no longer a proposal."""
    ledger, skill = Ledger.of(skill_id, state), folder.load()
    ids = tuple(each.id for shortening in (False, True) for each in not_in(skill, ledger.pending(shortening)))
    fixes = ledger.fixes.last_known(skill).ids
    record_feedback(state, [*_refusal(skill_id, (*fixes, *ids), why)])
    return Declined(folder.name, folder.path, edits=len(ids), fixes=len(fixes))


def decline_drafts(state: State, skill_id: str, folder: SkillFolder) -> Declined:
    drafts = SkillDrafts.of(skill_id, folder, folder.load(), state, shortening=True)
    record_feedback(state, [*_refusal(skill_id, tuple(each.id for each in drafts.pending), "")])
    return Declined(folder.name, folder.path, cases=len(drafts.cases) + len(drafts.queries))


def _refusal(skill_id: str, ids: tuple[str, ...], why: str) -> Iterator[Feedback]:
    if ids:
        key = f"declined:{digest(ids, now())}"
        yield Feedback(skill_id=skill_id, key=key, kind="closed", rounds=ids)
        if why.strip():
            yield Feedback(skill_id=skill_id, key=f"{key}:why", kind="comment", text=kept_text(why))
