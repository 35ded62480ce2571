"""Mends a script that a case's own check shows to be wrong. No teacher could pass such a case."""

from dataclasses import dataclass

from pydantic import Field

from skillkeeper.evolvers.evolver import Evidence, Findings
from skillkeeper.evolvers.kinds import Failure, one_of_each_kind
from skillkeeper.evolvers.patches import Account, Patch, asking, numbered
from skillkeeper.models.client import Models
from skillkeeper.skills.edits import MAX_EDITS, apply_edits

FAILURES_SHOWN = 6


class Mending(Account):
    patches: list[Patch] = Field(max_length=MAX_EDITS)


def is_the_scripts_fault(failure: Failure) -> bool:
    case, rollout = failure
    return any(
        each.kind == "command" and "CLAUDE_SKILL_DIR" in each.value and str(each) in rollout.grade.unmet
        for each in case.assertions
    )


@dataclass(frozen=True)
class Mender:
    models: Models

    def propose(self, evidence: Evidence) -> Findings:
        if not (failures := list(filter(is_the_scripts_fault, evidence.failures))):
            return Findings()
        runs = numbered(one_of_each_kind(failures, FAILURES_SHOWN, evidence.attempt))
        mending = self.models.ask(
            "writer",
            asking("evolvers/prompts/mend", evidence.skill, runs, evidence=evidence),
            Mending,
            check=lambda mending: apply_edits(evidence.skill, mending.patches),
            repeat=str(evidence.attempt),
        )
        return Findings(proposal=mending.proposing(mending.patches, runs), gaps=(mending.kind_of_gap,))
