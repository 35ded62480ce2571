"""Patches from each group of failed or passed runs, merged and ranked down to a budget that shrinks."""

from collections.abc import Sequence
from dataclasses import dataclass

from skillkeeper.evolvers.evolver import Evidence, Findings, Workshop
from skillkeeper.evolvers.kinds import passes_like
from skillkeeper.evolvers.patches import Account, Numbered, Patch, asking, numbered
from skillkeeper.parallel import in_parallel
from skillkeeper.progress import counted, stage
from skillkeeper.records import Record
from skillkeeper.skills.writing import ask_for_edits, files_to_show

GROUP = 8
FIRST_BUDGET, LAST_BUDGET = 4, 2
"""Patches in a step. The budget falls by one with each step, as a learning rate decays."""


class Suggested(Record):
    patches: list[Patch]


class Merged(Account):
    patches: list[Patch]


@dataclass(frozen=True)
class SkillOpt:
    shop: Workshop

    def propose(self, evidence: Evidence) -> Findings:
        if not evidence.failures:
            return Findings()
        most = max(LAST_BUDGET, FIRST_BUDGET - len(evidence.earlier))
        failed, passed = evidence.failures, passes_like(evidence.failures, evidence)[:GROUP]
        runs = numbered([*failed, *passed])
        groups = [
            kind[start : start + GROUP]
            for kind in (runs[: len(failed)], runs[len(failed) :])
            for start in range(0, len(kind), GROUP)
        ]
        stage(f"reading {counted(len(runs), 'run')} in {counted(len(groups), 'group')}")
        suggested = in_parallel(
            lambda group: self._suggest(evidence, group, most), groups, self.shop.config.models.concurrency
        )
        offered = [
            (group[0].rollout.grade.failed, patch)
            for group, patches in zip(groups, suggested, strict=True)
            for patch in patches
        ]
        skill, cited = evidence.skill, {number for _, patch in offered for number in patch.runs}
        shown = files_to_show(skill, (patch for _, patch in offered))
        values = {"evidence": evidence, "offered": offered, "most": most}
        asked = asking("evolvers/skillopt/prompts/merge", skill, (), shown, **values)
        merged = ask_for_edits(
            self.shop.models, skill, asked, Merged, lambda each: each.patches[:most], str(evidence.attempt)
        )
        # The merger knows a run only as a number in a suggestion.
        proposal = merged.proposing(merged.patches[:most], [run for run in runs if run.number in cited])
        return Findings(proposal=proposal, gaps=merged.gaps)

    def _suggest(self, evidence: Evidence, group: Sequence[Numbered], most: int) -> list[Patch]:
        asked = asking(
            "evolvers/skillopt/prompts/suggest", evidence.skill, group, evidence=evidence, most=most
        )
        return self.shop.models.ask("writer", asked, Suggested, repeat=str(evidence.attempt)).patches[:most]
