"""The checks that cost nothing. Their reasons reach later proposers, so none quotes a case or a secret."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from skillkeeper.errors import SkillError
from skillkeeper.gate.candidate import Candidate, EditedSkill, FixCandidate
from skillkeeper.gate.leaks import copies_from_cases
from skillkeeper.gate.safety import safety_faults
from skillkeeper.skills.cases import Case, on_side
from skillkeeper.skills.document import Document, written_fields
from skillkeeper.skills.edits import EditError
from skillkeeper.skills.skill import Skill
from skillkeeper.state.findings import Fix
from skillkeeper.state.rounds import REJECTIONS, Round

MAX_TOKENS_ADDED = 1500
"""In a round, or a quarter of the skill if that is more. What stands of all rounds may be twice as much."""
MAX_TOKENS_OF_A_FIX = 500
MIN_TOKENS_CUT = 50
CHARACTERS_CHANGED_FOR_A_TOKEN = 8
MAX_CHANGED_CHARACTERS = 8000
_NEW_DESCRIPTION = "It changes the description, which only trigger queries can measure."


@dataclass(frozen=True)
class Limits:
    cases: Sequence[Case]
    earlier: Sequence[Round]
    """The rounds that were played on the same inputs."""
    accepted: Sequence[Round]
    """Those that were ever accepted. What they added counts towards the limit while it stands."""
    may_edit_scripts: bool
    refused: Sequence[Round] = ()
    objections: Sequence[str] = ()

    @property
    def for_training(self) -> "Limits":
        return replace(self, cases=on_side(self.cases, "train"))


def static_faults(candidate: Candidate, limits: Limits) -> list[str]:
    """The editor has already kept the edits inside the skill's folder and out of its eval files."""
    try:
        return [
            *safety_faults(candidate, limits.may_edit_scripts),
            *(fault for check in (_size, _scope, _novelty) for fault in check(candidate, limits)),
        ]
    except SkillError as error:
        return [f"It leaves the skill unreadable: {error.cause}"]


def fix_faults(skill: Skill, fix: Fix, *, mechanical: bool, may_edit_scripts: bool) -> list[str]:
    """An untrusted job says what is `mechanical`, so that excuses a fix from none of the safety checks."""
    candidate = FixCandidate(skill, fix)
    try:
        if candidate.skill.digest == skill.digest:
            return ["It changes nothing."]
        return [
            *safety_faults(candidate, may_edit_scripts),
            *_growth(candidate, MAX_TOKENS_OF_A_FIX * (2 if mechanical else 1)),
            *(() if mechanical else _breadth(candidate, MAX_CHANGED_CHARACTERS)),
            *_front_matter_of_fix(candidate, mechanical),
        ]
    except EditError as error:
        return [f"It does not apply: {error}."]
    except SkillError as error:
        return [f"It leaves the skill unreadable: {error.cause}"]


def _front_matter_of_fix(candidate: FixCandidate, mechanical: bool) -> Iterator[str]:
    before, after = candidate.base.document, candidate.skill.document
    yield from _other_fields(
        candidate, ("name", "description", "argument-hint") if mechanical else ("description",)
    )
    if after.name not in (before.name, posixpath.basename(candidate.base.path), _visible(before.name)):
        yield "It renames the skill."
    # Quoting a description can bring back words that YAML had cut off, but a repair writes no new ones.
    written = "".join(field[2] for field in written_fields(before.text) if field[1].lower() == "description")
    is_repair = mechanical and _letters(after.description) in (
        _letters(before.description),
        _letters(written),
    )
    if after.description != before.description and not is_repair:
        yield _NEW_DESCRIPTION


def _other_fields(edited: EditedSkill, free: Sequence[str]) -> Iterator[str]:
    def values(document: Document) -> dict[str, object]:
        return {key: value for key, value in document.fields.items() if key.lower() not in free}

    def keys(document: Document) -> Counter[str]:
        """Clients differ on which of two fields of one name counts."""
        return Counter(field[1] for field in written_fields(document.text) if field[1].lower() not in free)

    before, after = edited.base.document, edited.skill.document
    if values(before) != values(after) or keys(after) - keys(before):
        allowed = ", ".join(free)
        yield f"It changes front matter other than the {allowed}, which can widen what the agent may do."


def _growth(edited: EditedSkill, room: int) -> Iterator[str]:
    if edited.tokens_added > room:
        yield f"It adds {edited.tokens_added} tokens, and there is room for {room}."


def _breadth(edited: EditedSkill, most: int) -> Iterator[str]:
    if sum(len(change.added) + len(change.removed) for change in edited.changes) > most:
        yield f"It changes over {most:,} characters."


def room_for(skill: Skill, limits: Limits) -> int:
    """The tokens that a round may add."""
    standing = (each for each in limits.accepted if each.stands_in(skill))
    so_far = sum({each.diff: max(each.tokens_added, 0) for each in standing}.values())
    room = max(MAX_TOKENS_ADDED, (skill.tokens - so_far) // 4)
    return max(min(room, 2 * room - so_far), 0)


def _size(candidate: Candidate, limits: Limits) -> Iterator[str]:
    yield from _growth(candidate, room := room_for(candidate.base, limits))
    if candidate.proposal.action == "shorten" and -candidate.tokens_added < MIN_TOKENS_CUT:
        yield f"It saves under {MIN_TOKENS_CUT} tokens."
    yield from _breadth(candidate, CHARACTERS_CHANGED_FOR_A_TOKEN * max(room, MAX_TOKENS_ADDED))


def _scope(candidate: Candidate, limits: Limits) -> Iterator[str]:
    before, after = candidate.base, candidate.skill
    yield from _other_fields(candidate, ("description",))
    if candidate.proposal.action == "optimize_description" and before.content != after.content:
        yield "It was to change the description alone."
    if (
        candidate.proposal.action != "optimize_description"
        and before.document.description != after.document.description
    ):
        yield _NEW_DESCRIPTION
    if copies_from_cases(candidate.added, "\n".join(before.texts.values()), limits.cases):
        yield "It copies an expected answer, a grader's text or a trigger query."


def _novelty(candidate: Candidate, limits: Limits) -> Iterator[str]:
    if any(
        each.ending in REJECTIONS and _gist(each.diff) == _gist(candidate.diff) for each in limits.earlier
    ):
        yield "The same change was already rejected."
    if any(_gist(each.diff) == _gist(candidate.diff) for each in limits.refused):
        yield "A maintainer has refused this change."


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text)


def _visible(text: str) -> str:
    return "".join(filter(str.isprintable, text))


def _gist(diff: str) -> list[str]:
    return [
        word for line in diff.lower().splitlines() if line.startswith(("+", "-")) for word in line[1:].split()
    ]
