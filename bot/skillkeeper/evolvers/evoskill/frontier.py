"""The best versions of a skill so far, by how their rehearsals went. The gate need not have accepted them."""

from contextlib import suppress

from skillkeeper.skills.edits import EditError, apply_edits
from skillkeeper.skills.layout import SKILL_FILE
from skillkeeper.skills.skill import Skill
from skillkeeper.state.ledger import Ledger

SIZE = 3


def frontier(skill: Skill, ledger: Ledger) -> list[Skill]:
    """Best first. It is read from the ledger, so it lasts from run to run."""
    gains = {skill.digest: (0.0, skill)}
    for each in ledger.rounds:
        # One that did harm or that a maintainer refused is nothing to build on.
        if each.skill_digest == skill.digest and each.ending == "no_gain" and each.rehearsal:
            with suppress(EditError):
                if {edit.file for edit in each.edits} == {SKILL_FILE} and each.rehearsal.gain > 0:
                    version = apply_edits(skill, each.edits)
                    gains[version.digest] = (each.rehearsal.gain, version)
    return [version for _, version in sorted(gains.values(), key=lambda pair: -pair[0])[:SIZE]]
