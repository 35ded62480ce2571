"""Each run is summed up and its fault placed. Then one call improves, re-describes, creates or skips."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field

from skillkeeper.evolvers.describer import description_edit
from skillkeeper.evolvers.evolver import Evidence, Findings, NewSkill, Workshop
from skillkeeper.evolvers.patches import Account, Numbered, Patch, asking, files_used, numbered
from skillkeeper.models.structured import Sentences
from skillkeeper.parallel import in_parallel
from skillkeeper.progress import counted, stage
from skillkeeper.records import Record, digest
from skillkeeper.skills.edits import MAX_EDITS, Edit
from skillkeeper.skills.layout import SKILL_FILE
from skillkeeper.skills.skill import Skill
from skillkeeper.skills.writing import ask_for_edits

MAX_RUNS = 30
RUNS_IN_A_CALL = 6


class RunSummary(Record):
    run: int
    what_happened: Sentences
    fault: Literal["skill", "agent", "environment", "none"]


class Summaries(Record):
    summaries: list[RunSummary]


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
    _summaries: dict[str, RunSummary] = field(default_factory=dict)
    """By run, for the later steps of a search, which see many of the same ones."""

    def propose(self, evidence: Evidence) -> Findings:
        if not evidence.failures:
            return Findings()
        runs = sorted(numbered(evidence.rollouts), key=lambda run: run.rollout.grade.passed)[:MAX_RUNS]
        summaries = self._summed_up(evidence.skill, runs)
        runs = [run for run in runs if run.number in {each.run for each in summaries}]
        skill, values = evidence.skill, {"evidence": evidence, "summaries": summaries}

        def edits_in(verdict: Verdict) -> list[Edit]:
            proposal = _findings(verdict, skill, runs).proposal
            return [each.edit for each in proposal.edits] if proposal else []

        asked = asking("evolvers/skillclaw/prompts/decide", skill, (), files_used(skill, runs), **values)
        verdict = ask_for_edits(self.shop.models, skill, asked, Verdict, edits_in, str(evidence.attempt))
        return _findings(verdict, skill, runs)

    def _summed_up(self, skill: Skill, runs: Sequence[Numbered]) -> list[RunSummary]:
        keys = {run.number: digest(skill.digest, run.case.id, run.rollout.trajectory) for run in runs}

        def summarise(batch: Sequence[Numbered]) -> None:
            asked = asking("evolvers/skillclaw/prompts/summarise", skill, batch, [SKILL_FILE])
            for summary in self.shop.models.ask("writer", asked, Summaries).summaries:
                if any(run.number == summary.run for run in batch):
                    self._summaries[keys[summary.run]] = summary

        if new := [run for run in runs if keys[run.number] not in self._summaries]:
            stage(f"summing up {counted(len(new), 'run')}")
        batches = [new[start : start + RUNS_IN_A_CALL] for start in range(0, len(new), RUNS_IN_A_CALL)]
        in_parallel(summarise, batches, self.shop.config.models.concurrency)
        known = ((number, self._summaries.get(key)) for number, key in keys.items())
        return [summary.model_copy(update={"run": number}) for number, summary in known if summary]


def _findings(verdict: Verdict, skill: Skill, runs: Sequence[Numbered]) -> Findings:
    gaps = verdict.gaps
    match verdict.action:
        case "improve":
            if not verdict.patches:
                raise ValueError("give a patch, or choose `skip`")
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
