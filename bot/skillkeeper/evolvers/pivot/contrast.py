"""From two suffixes of one prefix to a lesson."""

from collections.abc import Sequence, Set

from skillkeeper.evolvers.excerpts import clues_to, excerpt
from skillkeeper.evolvers.patches import Numbered, asking
from skillkeeper.evolvers.pivot.teacher import Recovery
from skillkeeper.models.client import Models
from skillkeeper.models.structured import Sentences
from skillkeeper.records import Record
from skillkeeper.redaction import redacted
from skillkeeper.rollouts.trajectory import Step
from skillkeeper.rollouts.workspace import as_the_skill_says
from skillkeeper.skills.layout import SKILL_FILE
from skillkeeper.skills.skill import Skill
from skillkeeper.state.proposal import Contrast, Deviation, Lesson
from skillkeeper.templates import shortened

EXCERPT_STEPS = 5
TASK_CHARACTERS, CALL_CHARACTERS, RESULT_CHARACTERS = 600, 400, 240


class Analysis(Record):
    mistake: Sentences
    correction: Sentences
    missing_guidance: Sentences
    direction: Sentences
    kind_of_gap: Sentences


def contrast(models: Models, skill: Skill, recovery: Recovery) -> Contrast:
    run = Numbered(1, recovery.case, recovery.failed, len(recovery.prefix), recovery.passing_suffix)
    asked = asking("evolvers/pivot/prompts/contrast", skill, [run], [SKILL_FILE])
    return Contrast(**models.ask("writer", asked, Analysis).model_dump())


def lesson_of(skill: Skill, recovery: Recovery, analysis: Contrast | None) -> Lesson:
    """It is stored and posted, so unlike a prompt it is short and redacted."""
    clues, passing = clues_to(recovery.failed, recovery.passing_suffix), recovery.passing_suffix
    # A teacher may look around for a while before the step that makes the difference.
    taught = max(EXCERPT_STEPS, passing.index(recovery.turning_point[1]) + 1)

    def excerpts(steps: Sequence[Step]) -> tuple[str, ...]:
        return tuple(in_brief(skill, step, clues) for step in steps)

    return Lesson(
        case=recovery.case.id,
        deviation=Deviation.model_validate(recovery.deviation.model_dump()),
        task=shortened(redacted(recovery.case.prompt), TASK_CHARACTERS),
        prefix=excerpts(recovery.prefix[-EXCERPT_STEPS:]),
        student=excerpts(recovery.failed_suffix[:EXCERPT_STEPS]),
        teacher=excerpts(passing[:taught]),
        student_omitted=len(recovery.failed_suffix[EXCERPT_STEPS:]),
        teacher_omitted=len(passing[taught:]),
        contrast=analysis,
    )


def in_brief(skill: Skill, step: Step, clues: Set[str] = frozenset()) -> str:
    call, result = (
        excerpt(redacted(as_the_skill_says(text, skill)), limit, clues)
        for text, limit in (
            (step.action.removeprefix(f"{step.tool}: "), CALL_CHARACTERS),
            (step.observation, RESULT_CHARACTERS),
        )
    )
    return f"{redacted(step.tool)[:80]}: {call}" + (f"\n-> {result}" if result else "")
