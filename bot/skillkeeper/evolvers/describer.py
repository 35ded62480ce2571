"""Rewrites the description when the skill is loaded for the wrong requests."""

from dataclasses import dataclass

import yaml

from skillkeeper.evolvers.evolver import Evidence, Findings
from skillkeeper.models.client import Models
from skillkeeper.models.structured import Phrase, Sentences
from skillkeeper.records import Record
from skillkeeper.skills.checks import MAX_DESCRIPTION
from skillkeeper.skills.edits import Edit, apply_edits
from skillkeeper.skills.layout import SKILL_FILE
from skillkeeper.skills.skill import Skill
from skillkeeper.state.proposal import Proposal, SourcedEdit
from skillkeeper.templates import prompt


class Redescription(Record):
    problem: Sentences
    description: str
    change: Sentences
    title: Phrase


@dataclass(frozen=True)
class Describer:
    models: Models

    def propose(self, evidence: Evidence) -> Findings:
        if not (misrouted := evidence.misrouted):
            return Findings()

        draft = self.models.ask(
            "writer",
            prompt("evolvers/prompts/describe", evidence=evidence, siblings=misrouted[0][0].siblings),
            Redescription,
            check=lambda draft: apply_edits(
                evidence.skill, [description_edit(evidence.skill, draft.description)]
            ),
            repeat=str(evidence.attempt),
        )
        cases = tuple(case.id for case, _ in misrouted)
        edit = description_edit(evidence.skill, draft.description)
        edits = (SourcedEdit(edit=edit, why=draft.change, sources=("SELF-1",), cases=cases),)
        words = draft.model_dump(exclude={"description"})
        return Findings(proposal=Proposal(action="optimize_description", edits=edits, **words))


def description_edit(skill: Skill, description: str) -> Edit:
    description = " ".join(description.split())
    if not 0 < len(description) <= MAX_DESCRIPTION:
        raise ValueError(f"the description must have 1 to {MAX_DESCRIPTION} characters")
    field = yaml.safe_dump({"description": description}, allow_unicode=True, width=4 * MAX_DESCRIPTION)
    anchor = skill.document.source_of("description")
    return Edit(file=SKILL_FILE, operation="replace", anchor=anchor, text=field.rstrip())
