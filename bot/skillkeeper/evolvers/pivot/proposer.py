"""Aggregating lessons into one of SkillPivot's three actions."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from skillkeeper.evolvers.evolver import Evidence
from skillkeeper.evolvers.pivot.contrast import excerpt
from skillkeeper.evolvers.pivot.teacher import Recovery
from skillkeeper.models.client import Models
from skillkeeper.models.structured import Phrase, Sentences
from skillkeeper.records import Record
from skillkeeper.rollouts.trajectory import Step
from skillkeeper.skills.edits import MAX_EDITS, Edit, apply_edits
from skillkeeper.skills.layout import SKILL_FILE, component_of
from skillkeeper.skills.skill import Skill
from skillkeeper.state.proposal import Lesson, Proposal, SourcedEdit
from skillkeeper.templates import prompt

MAX_CHARACTERS_SHOWN = 24_000
MAX_OTHERS = 12


class DraftEdit(Edit):
    example: Sentences
    why: Phrase
    failures: list[int]

    def plain(self) -> Edit:
        """Agents copy a worked call more reliably than they apply a rule, so it is asked for by itself."""
        edit, call = super().plain(), self.example.strip("` \n").removeprefix("shell: ")
        if (
            not call
            or call in self.text
            or self.operation not in ("append", "prepend")
            or not self.file.endswith(".md")
        ):
            return edit
        return edit.model_copy(update={"text": f"{self.text.rstrip()} For example: `{call}`"})


class Draft(Record):
    difference: Sentences
    problem: Sentences
    action: Literal["improve_skill", "optimize_description", "skip"]
    edits: list[DraftEdit] = Field(max_length=MAX_EDITS)
    change: Sentences
    title: Phrase


def propose(
    models: Models, evidence: Evidence, recoveries: Sequence[Recovery], lessons: Sequence[Lesson]
) -> Proposal:
    def applies(draft: Draft) -> None:
        if draft.action != "skip" and apply_edits(evidence.skill, draft.edits) == evidence.skill:
            raise ValueError("the edits change nothing; give one that does, or choose `skip`")

    # A writer too small for the contrast loses its way in anything beyond the two calls.
    is_capable, studied = any(lesson.contrast for lesson in lessons), [lesson.case for lesson in lessons]
    others = [each for each in evidence.failures if is_capable and each[0].id not in studied][:MAX_OTHERS]
    cases = [*studied, *(case.id for case, _ in others)]
    asked = prompt(
        "evolvers/pivot/prompts/propose",
        skill=evidence.skill,
        shown=_files_to_show(evidence, recoveries),
        lessons=lessons,
        turning_points=[_turning_point(evidence.skill, each) for each in recoveries],
        evidence=evidence,
        others=others,
        first_steps=[excerpt(evidence.skill, next(iter(run.trajectory.steps), None)) for _, run in others],
        is_capable=is_capable,
    )
    draft = models.ask("writer", asked, Draft, check=applies, repeat=str(evidence.attempt))
    edits = [
        SourcedEdit(
            edit=edit.plain(),
            why=edit.why,
            sources=(f"SELF-{number}",),
            cases=tuple(case for n, case in enumerate(cases, start=1) if n in edit.failures),
        )
        for number, edit in enumerate(draft.edits if draft.action != "skip" else (), start=1)
    ]
    return Proposal(
        action=draft.action, title=draft.title, problem=draft.problem, change=draft.change, edits=tuple(edits)
    )


def _turning_point(skill: Skill, recovery: Recovery) -> tuple[str, ...]:
    """The result of a call that worked is left out: it is the task's answer, which an edit must not hold."""
    steps = (
        s.model_copy(update={"observation": ""}) if s and s.status == "ok" else s
        for s in recovery.turning_point
    )
    return recovery.case.prompt, *(excerpt(skill, step) for step in steps)


def _files_to_show(evidence: Evidence, recoveries: Sequence[Recovery]) -> list[str]:
    """SKILL.md, and the files that the runs used, as far as there is room."""
    steps = [step for each in recoveries for step in (*each.failed.trajectory.steps, *each.passing_suffix)]
    shown, room = [SKILL_FILE], MAX_CHARACTERS_SHOWN
    for file, text in evidence.skill.texts.items():
        if file != SKILL_FILE and len(text) <= room and any(_points_at(step, file) for step in steps):
            shown.append(file)
            room -= len(text)
    return shown


def _points_at(step: Step, file: str) -> bool:
    """A script that merely ran is not where the fault is. One that was read, or that crashed, may be."""
    if component_of(file) == "scripts" and step.tool != "read_file":
        return f'{file}", line' in step.observation or f"{file}:" in step.observation
    return file in step.action
