"""One call weighs the options, and a second writes the whole document."""

from dataclasses import dataclass

from pydantic import Field

from skillkeeper.evolvers.evolver import Evidence, Findings, Workshop
from skillkeeper.evolvers.kinds import most_instructive
from skillkeeper.evolvers.patches import Account, Patch, asking, numbered
from skillkeeper.models.structured import Phrase, Sentences
from skillkeeper.progress import counted, stage
from skillkeeper.records import Record
from skillkeeper.skills.document import FRONT_MATTER
from skillkeeper.skills.edits import Edit, apply_edits, edits_between
from skillkeeper.skills.layout import SKILL_FILE
from skillkeeper.skills.skill import Skill
from skillkeeper.skills.writing import ask_for_edits

FAILURES_SHOWN = 6


class Aim(Record):
    what: Sentences
    why: Phrase
    runs: list[int]


class RewritePlan(Account):
    options: list[Sentences]
    aims: list[Aim]


class NewWords(Record):
    aim: int
    words: str


class Rewrite(Record):
    body: str = Field(min_length=1)
    landed: list[NewWords]


@dataclass(frozen=True)
class EvoSkill:
    shop: Workshop

    def propose(self, evidence: Evidence) -> Findings:
        if not evidence.failures:
            return Findings()
        skill, repeat = evidence.skill, str(evidence.attempt)
        runs = numbered(most_instructive(evidence.failures, evidence, FAILURES_SHOWN))
        stage(f"weighing options for {counted(len(runs), 'failed run')}")
        asked = asking("evolvers/evoskill/prompts/direct", skill, runs, evidence=evidence)
        plan = self.shop.models.ask("writer", asked, RewritePlan, repeat=repeat)
        if not plan.aims:
            return Findings(proposal=plan.proposing((), runs))

        def edits_in(rewrite: Rewrite) -> tuple[Edit, ...]:
            if not (edits := edits_to(skill, rewrite.body)):
                raise ValueError("the document is unchanged")
            return edits

        asked = asking("evolvers/evoskill/prompts/rewrite", skill, (), aims=plan.aims, room=evidence.room)
        rewrite = ask_for_edits(self.shop.models, skill, asked, Rewrite, edits_in, repeat)
        patches = [_traced(edit, rewrite, plan) for edit in edits_in(rewrite)]
        return Findings(proposal=plan.proposing(patches, runs), gaps=plan.gaps)


def edits_to(skill: Skill, body: str) -> tuple[Edit, ...]:
    """A new body as edits, so that each changed passage has its own provenance."""
    whole = Edit(
        file=SKILL_FILE, operation="replace", anchor=skill.document.text, text=_with_body(skill, body)
    )
    return edits_between(skill, apply_edits(skill, [whole]))


def _with_body(skill: Skill, body: str) -> str:
    """The front matter and the blank lines at both ends stay as they are."""
    text, body = skill.document.text, FRONT_MATTER.sub("", body.replace("\r\n", "\n")).strip()
    old = FRONT_MATTER.sub("", text).strip()
    head, _, tail = text.rpartition(old) if old else (f"{text}\n", "", "\n")
    return head + body + tail


def _traced(edit: Edit, rewrite: Rewrite, plan: RewritePlan) -> Patch:
    """A passage that serves none of the aims was changed in passing."""
    named = (each.aim for each in rewrite.landed if each.words in edit.text and each.words not in edit.anchor)
    aims = [plan.aims[number - 1] for number in named if 0 < number <= len(plan.aims)]
    why = aims[0].why if aims else "Part of the rewrite, for no failure of this step."
    return Patch(**edit.model_dump(), why=why, runs=[run for aim in aims for run in aim.runs])
