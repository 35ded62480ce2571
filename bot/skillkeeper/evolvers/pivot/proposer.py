"""From failed runs, and what was learnt of them, to one of SkillPivot's three actions."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal

from pydantic import Field

from skillkeeper.config import Config
from skillkeeper.evolvers.evolver import Evidence, Findings
from skillkeeper.evolvers.kinds import Run, kinds_of, other_tasks, passes_like
from skillkeeper.evolvers.patches import Account, Numbered, Patch, asking, numbered
from skillkeeper.evolvers.pivot.study import Study
from skillkeeper.models.client import Models
from skillkeeper.models.structured import Phrase, Sentences
from skillkeeper.records import Record
from skillkeeper.skills.edits import MAX_EDITS
from skillkeeper.skills.writing import ask_for_edits

MOST_FAILURES, MOST_PASSES = 12, 2
TASKS_CHARACTERS = 6000


class ProposerReply(Record):
    diagnosis: str = ""
    action: Literal["improve_skill", "optimize_description", "skip"]
    edits: list[Patch] = Field(max_length=MAX_EDITS)
    problem: Sentences
    kind_of_gap: Sentences = ""
    change: Sentences
    title: Phrase


def propose(
    models: Models, config: Config, evidence: Evidence, failures: Sequence[Run], studies: Mapping[str, Study]
) -> Findings:
    kinds = kinds_of(failures, evidence)
    studied_first = sorted((run for kind in kinds for run in kind), key=lambda run: run[0].id not in studies)
    passes = passes_like([kind[0] for kind in kinds[:MOST_PASSES]], evidence)
    runs = [
        _with_study(run, studies.get(run.case.id, Study()))
        for run in numbered([*studied_first[:MOST_FAILURES], *passes])
    ]

    def edits_in(draft: ProposerReply) -> list[Patch]:
        if draft.action != "skip" and not draft.edits:
            raise ValueError("give an edit, or choose `skip`")
        return [] if draft.action == "skip" else draft.edits

    values = {
        "evidence": evidence,
        "tasks": other_tasks(evidence, TASKS_CHARACTERS),
        "most": MAX_EDITS,
        "may_edit_scripts": config.may_edit_scripts,
        "max_steps": config.agent_is_built_in and config.agent.max_steps,
        "acts_in_text": config.agent_is_built_in and not models.has_native_tools("student"),
    }
    asked = asking("evolvers/pivot/prompts/propose", evidence.skill, runs, (), **values)
    draft = ask_for_edits(models, evidence.skill, asked, ProposerReply, edits_in, str(evidence.attempt))
    account = Account.model_validate(draft.model_dump())
    return Findings(proposal=account.proposing(edits_in(draft), runs, draft.action), gaps=account.gaps)


def _with_study(run: Numbered, study: Study) -> Numbered:
    notes = []
    if recovery := study.recovery:
        run = replace(
            run, rollout=recovery.failed, fork=len(recovery.prefix), passing=recovery.passing_suffix
        )
    elif study.lesson:
        notes += ["At an earlier step of the search, this passed (in excerpts):", *study.lesson.teacher]
    if study.lesson and (contrast := study.lesson.contrast):
        notes += [
            f"Mistake: {contrast.mistake}",
            f"Correction: {contrast.correction}",
            f"Missing from the skill: {contrast.missing_guidance}",
            f"Direction: {contrast.direction}",
        ]
    if study.cure:
        notes.append(f"The likely cure, which has not been tried: {study.cure}")
    if study.is_beyond_teacher:
        notes.append("A stronger agent could not pass this either, so the check may be unfair.")
    return replace(run, notes=notes)
