"""From two suffixes of one prefix to a lesson."""

from collections.abc import Sequence

from skillkeeper.evolvers.pivot.teacher import Recovery
from skillkeeper.models.client import Models
from skillkeeper.models.structured import Sentences
from skillkeeper.records import Record
from skillkeeper.redaction import redacted
from skillkeeper.rollouts.trajectory import Step
from skillkeeper.rollouts.workspace import as_the_skill_says
from skillkeeper.skills.skill import Skill
from skillkeeper.state.proposal import Contrast, Lesson
from skillkeeper.templates import Prompt, prompt, shortened

EXCERPT_STEPS = 5
TASK_CHARACTERS = 600


class Analysis(Record):
    mistake: Sentences
    correction: Sentences
    missing_guidance: Sentences
    direction: Sentences
    kind_of_gap: Sentences


def contrast(models: Models, skill: Skill, recovery: Recovery) -> Contrast:
    asked = prompt("evolvers/pivot/prompts/contrast", skill=skill, recovery=recovery)
    analysis = models.ask("writer", Prompt(asked.system, as_the_skill_says(asked.user, skill)), Analysis)
    return Contrast(**analysis.model_dump())


def lesson_of(skill: Skill, recovery: Recovery, analysis: Contrast | None) -> Lesson:
    def excerpts(steps: Sequence[Step]) -> tuple[str, ...]:
        return tuple(excerpt(skill, step) for step in steps)

    return Lesson(
        case=recovery.case.id,
        deviation=recovery.deviation,
        task=shortened(redacted(recovery.case.prompt), TASK_CHARACTERS),
        prefix=excerpts(recovery.prefix[-EXCERPT_STEPS:]),
        student=excerpts(recovery.failed_suffix[:EXCERPT_STEPS]),
        teacher=excerpts(recovery.passing_suffix[:EXCERPT_STEPS]),
        student_omitted=len(recovery.failed_suffix[EXCERPT_STEPS:]),
        teacher_omitted=len(recovery.passing_suffix[EXCERPT_STEPS:]),
        contrast=analysis,
    )


def excerpt(skill: Skill, step: Step | None) -> str:
    """Short, and fit to be stored and posted."""
    if step is None:
        return "(no reply)"
    action, observation = (
        redacted(as_the_skill_says(text, skill)) for text in (step.action, step.observation)
    )
    result = f"({len(observation):,} characters)" if len(observation) > 1000 else shortened(observation, 240)
    return shortened(action, 400) + (f"\n-> {result}" if result else "")
