"""One call weighs the options, and a second writes the whole document."""

from dataclasses import dataclass

from pydantic import Field

from skillkeeper.evolvers.evolver import Evidence, Findings, Workshop
from skillkeeper.evolvers.evoskill.frontier import frontier
from skillkeeper.evolvers.evoskill.rewrites import edits_between
from skillkeeper.evolvers.kinds import one_of_each_kind
from skillkeeper.evolvers.patches import Account, Patch, asking, numbered
from skillkeeper.models.structured import Phrase, Sentences
from skillkeeper.records import Record
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.skills.cases import Case
from skillkeeper.skills.document import FRONT_MATTER
from skillkeeper.skills.edits import Edit, apply_edits
from skillkeeper.skills.skill import Skill

FAILURES_SHOWN = 6


class Aim(Record):
    what: Sentences
    why: Phrase
    runs: list[int]


class Direction(Account):
    options: list[Sentences]
    aims: list[Aim]


class Landed(Record):
    aim: int
    words: str


class Rewrite(Record):
    body: str = Field(min_length=1)
    landed: list[Landed]


@dataclass(frozen=True)
class EvoSkill:
    shop: Workshop

    def propose(self, evidence: Evidence) -> Findings:
        if not evidence.failures:
            return Findings()
        parent, failures = self._parent(evidence)
        runs, again = (
            numbered(one_of_each_kind(failures, FAILURES_SHOWN, evidence.attempt)),
            str(evidence.attempt),
        )
        self.shop.say(f"weighing options for {len(runs)} failed runs")
        asked = asking("evolvers/evoskill/prompts/direct", parent, runs, evidence=evidence)
        direction = self.shop.models.ask("writer", asked, Direction, repeat=again)
        if not direction.aims:
            return Findings(proposal=direction.proposing((), runs))

        def edits_of(rewrite: Rewrite) -> list[Edit]:
            edits = edits_between(evidence.skill.document.text, _with_body(evidence.skill, rewrite.body))
            if apply_edits(evidence.skill, edits) == evidence.skill:
                raise ValueError("the document is unchanged")
            return edits

        asked = asking("evolvers/evoskill/prompts/rewrite", parent, (), aims=direction.aims)
        rewrite = self.shop.models.ask("writer", asked, Rewrite, check=edits_of, repeat=again)
        patches = [_traced(edit, rewrite, direction) for edit in edits_of(rewrite)]
        return Findings(proposal=direction.proposing(patches, runs), gaps=(direction.kind_of_gap,))

    def _parent(self, evidence: Evidence) -> tuple[Skill, list[tuple[Case, Rollout]]]:
        """The frontier's versions take turns. Each is judged by its own failures."""
        versions = frontier(evidence.skill, evidence.ledger)
        parent = versions[evidence.round_number % len(versions)]
        cases = [case for case, _ in evidence.failures]
        if parent.digest != evidence.skill.digest:
            runs = zip(cases, self.shop.runner.first_pass(parent, cases), strict=True)
            if failures := [(case, rollout) for case, rollout in runs if rollout.grade.failed]:
                return parent, failures
        return evidence.skill, evidence.failures


def _with_body(skill: Skill, body: str) -> str:
    """The front matter and the blank lines at both ends stay as they are."""
    text, body = skill.document.text, FRONT_MATTER.sub("", body.replace("\r\n", "\n")).strip()
    old = FRONT_MATTER.sub("", text).strip()
    head, _, tail = text.rpartition(old) if old else (f"{text}\n", "", "\n")
    return head + body + tail


def _traced(edit: Edit, rewrite: Rewrite, direction: Direction) -> Patch:
    """A passage that serves none of this round's aims came with the parent, or was changed in passing."""
    named = (each.aim for each in rewrite.landed if each.words in edit.text and each.words not in edit.anchor)
    aims = [direction.aims[number - 1] for number in named if 0 < number <= len(direction.aims)]
    why = aims[0].why if aims else "Part of the rewrite, for no failure of this round."
    return Patch(**edit.model_dump(), why=why, runs=[run for aim in aims for run in aim.runs])
