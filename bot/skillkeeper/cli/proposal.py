"""A proposal in a terminal: its diff, and then the text of its pull request."""

import re
from contextlib import suppress

from skillkeeper.cli.annotations import plain_line
from skillkeeper.cli.invocation import printable, show
from skillkeeper.errors import SkillError
from skillkeeper.project.places import SkillLocation
from skillkeeper.publish.body import Links, body_of, unfolded_part
from skillkeeper.publish.branch_names import branch_of
from skillkeeper.publish.changes import ChangeSet
from skillkeeper.publish.messages import title_of
from skillkeeper.skills.edits import apply_edits, changes_between
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.store import State

_BLOCK = re.compile(r"(?ms)^(?P<fence>`{3,})(?P<language>[^\n]*)\n.*?^(?P=fence)$\n*")


def show_proposal(diff: str, title: str, body: str) -> None:
    """The body's excerpts from the diff are left out, since the whole of it stands above them."""
    text = _BLOCK.sub(lambda block: "" if block["language"] == "diff" else block[0], unfolded_part(body))
    show("\n".join(map(plain_line, printable(f"{diff}\n# {title}\n\n{text}\n").split("\n"))))


def show_waiting(state: State, skill_id: str, place: SkillLocation) -> None:
    """What is proposed for the skill as it is committed now. Unlike a plan, it writes no commit."""
    folder, ledger = place.committed or place.listed, Ledger.of(skill_id, state)
    for shortening in (False, True):
        with suppress(SkillError):
            if not (changes := ChangeSet.of(skill_id, folder, ledger, state, shortening)).ids:
                continue
            edited = changes.fixed.skill
            for each in changes.rounds:
                edited = apply_edits(edited, each.edits)
            diff = "".join(each.patch for each in changes_between(changes.skill, edited))
            links = Links(changes, branch_of(skill_id, shortening), "HEAD", None)
            show_proposal(diff, title_of(changes), body_of(changes, (), links))
