"""Patches from each group of failed or passed runs, merged and ranked down to a budget that shrinks."""

from collections.abc import Sequence
from dataclasses import dataclass

from skillkeeper.evolvers.evolver import Evidence, Findings, Workshop
from skillkeeper.evolvers.patches import Account, Numbered, Patch, asking, numbered
from skillkeeper.parallel import in_parallel
from skillkeeper.records import Record
from skillkeeper.skills.edits import MAX_EDITS, apply_edits

GROUP = 8
FEWEST_EDITS = 2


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
        runs, most = numbered(evidence.rollouts), max(FEWEST_EDITS, MAX_EDITS + 1 - evidence.round_number)
        failed, passed = ([run for run in runs if run.rollout.grade.failed == flag] for flag in (True, False))
        groups = [
            kind[start : start + GROUP] for kind in (failed, passed) for start in range(0, len(kind), GROUP)
        ]
        self.shop.say(f"reading {len(runs)} runs in {len(groups)} groups")
        suggested = in_parallel(
            lambda group: self._suggest(evidence, group, most), groups, self.shop.config.models.concurrency
        )
        offered = [
            (group[0].rollout.grade.failed, patch)
            for group, patches in zip(groups, suggested, strict=True)
            for patch in patches
        ]
        merged = self.shop.models.ask(
            "writer",
            asking("evolvers/skillopt/prompts/merge", evidence.skill, runs, offered=offered, most=most),
            Merged,
            check=lambda merged: apply_edits(evidence.skill, merged.patches[:most]),
            repeat=str(evidence.attempt),
        )
        return Findings(proposal=merged.proposing(merged.patches[:most], runs), gaps=(merged.kind_of_gap,))

    def _suggest(self, evidence: Evidence, group: Sequence[Numbered], most: int) -> list[Patch]:
        asked = asking(
            "evolvers/skillopt/prompts/suggest", evidence.skill, group, evidence=evidence, most=most
        )
        return self.shop.models.ask("writer", asked, Suggested, repeat=str(evidence.attempt)).patches[:most]
