"""Which round a skill is due. Rounds count over runs, so a rerun on the same inputs does nothing."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from skillkeeper.config import Config
from skillkeeper.evolve.inputs import Inputs
from skillkeeper.gate.measure import LEVEL
from skillkeeper.gate.static import Limits
from skillkeeper.models.budget import Usage
from skillkeeper.skills.edits import EditError, apply_edits
from skillkeeper.skills.skill import Skill
from skillkeeper.state.ledger import Ledger, chain_of
from skillkeeper.state.rounds import Round

MOST_PARTS = 3
"""Few rounds reach the measurement, so each may take a third of the level that is left."""
RETEST_PART = 2 / 3
"""Of the level, for an open proposal: enough for five cases gained. The rest is for a search if it fails."""


@dataclass(frozen=True)
class Due:
    inputs: Inputs
    number: int
    skill: Skill
    """With the edits of the rounds that were accepted on these inputs."""
    ledger: Ledger
    level: float
    spent_before: Usage
    replaces: Sequence[Round] = ()
    """An open proposal, which is measured again or revised in place of a search."""
    requests: Sequence[str] = ()
    """How maintainers want it revised."""

    def limits(self, config: Config) -> Limits:
        ledger, earlier = self.ledger, self.ledger.on(self.inputs.setup.inputs)
        objections = [each.text for each in ledger.remarks if each.kind == "comment"]
        return Limits(
            self.inputs.cases, earlier, ledger.accepted, config.may_edit_scripts, ledger.refused, objections
        )


def next_round(inputs: Inputs, ledger: Ledger, rounds: int, level_left: float, spent: Usage) -> Due | None:
    played, pending = ledger.on(inputs.setup.inputs), _pending(inputs, ledger)
    skill = apply_edits(inputs.skill, (edit for each in chain_of(played) for edit in each.edits))
    asked = (each for each in ledger.feedback if each.key in inputs.setup.requests and pending)
    requests = [each.text for each in asked if each.kind == "revise"]
    # An open proposal that fails when measured again does not use up a round.
    counted = [each for each in played if each.ending == "accepted" or not each.replaces]
    to_come = 0 if any(each.ending == "all_pass" for each in counted) else max(rounds - len(counted), 0)

    def due(share: float, replaces: Sequence[Round] = (), requests: Sequence[str] = ()) -> Due:
        # The level is spent only if this edit has just passed, and a new fix has changed its base since.
        # It must then pass twice, which is no easier than once.
        level = level_left * share or LEVEL
        return Due(inputs, len(played) + 1, skill, ledger, level, spent, replaces, requests)

    if played and not level_left:
        return None
    is_stale = bool(pending) and pending[0].skill_digest != inputs.skill.digest
    if requests and not played:
        return due(RETEST_PART if is_stale else 1, pending, requests)
    # If a revision failed, the original stands, and must have been measured on this version.
    if (is_stale or not requests) and (earlier := _to_measure_again(skill, played, pending)):
        return due((1 if requests else RETEST_PART) / (len(pending) - pending.index(earlier)), [earlier])
    return due(1 / min(to_come, MOST_PARTS)) if to_come and level_left and not requests else None


def _pending(inputs: Inputs, ledger: Ledger) -> list[Round]:
    """The proposal that earlier inputs left open, unless the skill has taken it in."""
    pending = ledger.pending(inputs.setup.shortening, other_than=inputs.setup.inputs)
    return [] if any(each.stands_in(inputs.skill) for each in pending) else pending


def _to_measure_again(skill: Skill, played: Sequence[Round], pending: Sequence[Round]) -> Round | None:
    played = [each for each in played if each.ending == "accepted" or not each.is_revision]
    have_held = all(each.ending == "accepted" and each.replaces and not each.is_revision for each in played)
    if have_held and len(played) < len(pending):
        with suppress(EditError):
            apply_edits(skill, pending[len(played)].edits)
            return pending[len(played)]
    return None
