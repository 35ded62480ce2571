"""Mends a script that a case's own check shows to be wrong. No teacher could pass such a case."""

from dataclasses import dataclass

from pydantic import Field

from skillkeeper.evolvers.evolver import Evidence, Findings
from skillkeeper.evolvers.kinds import Run, most_instructive
from skillkeeper.evolvers.patches import Account, Patch, asking, numbered
from skillkeeper.models.client import Models
from skillkeeper.skills.edits import MAX_EDITS
from skillkeeper.skills.writing import ask_for_edits

FAILURES_SHOWN = 6


class Mending(Account):
    patches: list[Patch] = Field(max_length=MAX_EDITS)


def is_the_scripts_fault(failure: Run) -> bool:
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
        skill, runs = evidence.skill, numbered(most_instructive(failures, evidence, FAILURES_SHOWN))
        asked = asking("evolvers/prompts/mend", skill, runs, evidence=evidence, most=MAX_EDITS)
        mending = ask_for_edits(
            self.models, skill, asked, Mending, lambda m: m.patches, str(evidence.attempt)
        )
        return Findings(proposal=mending.proposing(mending.patches, runs), gaps=mending.gaps)
