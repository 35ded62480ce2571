"""Each run is summed up and its fault placed. Then one call improves, re-describes, creates or skips."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from skillkeeper.evolvers.describer import description_edit
from skillkeeper.evolvers.evolver import Evidence, Findings, NewSkill, Workshop
from skillkeeper.evolvers.patches import Account, Numbered, Patch, asking, numbered
from skillkeeper.models.structured import Sentences
from skillkeeper.parallel import in_parallel
from skillkeeper.records import Record
from skillkeeper.skills.edits import MAX_EDITS, apply_edits
from skillkeeper.skills.skill import Skill

MAX_RUNS = 30
RUNS_IN_A_CALL = 6


class Summary(Record):
    run: int
    what_happened: Sentences
    fault: Literal["skill", "agent", "environment", "none"]


class Summaries(Record):
    summaries: list[Summary]


class Verdict(Account):
    action: Literal["improve", "redescribe", "create", "skip"]
    patches: list[Patch] = Field(default_factory=list, max_length=MAX_EDITS)
    name: str = Field(default="", pattern=r"^([a-z0-9]+(-[a-z0-9]+){0,7})?$", max_length=64)
    description: str = ""
    body: str = ""
    runs: list[int] = Field(default_factory=list)


@dataclass(frozen=True)
class SkillClaw:
    shop: Workshop

    def propose(self, evidence: Evidence) -> Findings:
        if not evidence.failures:
            return Findings()
        runs = sorted(numbered(evidence.rollouts), key=lambda run: run.rollout.grade.passed)[:MAX_RUNS]
        self.shop.say(f"summing up {len(runs)} runs")
        batches = [runs[start : start + RUNS_IN_A_CALL] for start in range(0, len(runs), RUNS_IN_A_CALL)]
        summaries = in_parallel(
            lambda batch: self._summed_up(evidence, batch), batches, self.shop.config.models.concurrency
        )
        told = [summary for batch in summaries for summary in batch]
        asked = asking(
            "evolvers/skillclaw/prompts/decide", evidence.skill, runs, evidence=evidence, summaries=told
        )
        verdict = self.shop.models.ask(
            "writer",
            asked,
            Verdict,
            check=lambda verdict: _findings(verdict, evidence.skill, runs),
            repeat=str(evidence.attempt),
        )
        return _findings(verdict, evidence.skill, runs)

    def _summed_up(self, evidence: Evidence, runs: Sequence[Numbered]) -> list[Summary]:
        asked = asking("evolvers/skillclaw/prompts/summarise", evidence.skill, runs)
        return self.shop.models.ask("writer", asked, Summaries).summaries


def _findings(verdict: Verdict, skill: Skill, runs: Sequence[Numbered]) -> Findings:
    gaps = (verdict.kind_of_gap,)
    match verdict.action:
        case "improve":
            if apply_edits(skill, verdict.patches) == skill:
                raise ValueError("the patches change nothing")
            return Findings(proposal=verdict.proposing(verdict.patches, runs), gaps=gaps)
        case "redescribe":
            edit = description_edit(skill, verdict.description)
            patch = Patch(**edit.model_dump(), why=verdict.change, runs=verdict.runs)
            return Findings(proposal=verdict.proposing([patch], runs, "optimize_description"), gaps=gaps)
        case "create":
            cases = tuple(run.case.id for run in runs if run.number in verdict.runs)
            if not (verdict.name and verdict.description and verdict.body and cases):
                raise ValueError("a new skill needs a `name`, a `description`, a `body` and `runs`")
            new = NewSkill(verdict.name, verdict.description, verdict.body, cases)
            return Findings(proposal=verdict.proposing((), runs), new_skill=new)
    return Findings(proposal=verdict.proposing((), runs))
