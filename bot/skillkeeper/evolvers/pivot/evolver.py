"""SkillPivot's steps, in order."""

from collections.abc import Callable
from dataclasses import dataclass

from pydantic import ConfigDict, Field, ValidationError

from skillkeeper.config import Config
from skillkeeper.errors import ReplyError, SkillError
from skillkeeper.evolvers.evolver import Evidence, Findings
from skillkeeper.evolvers.kinds import one_of_each_kind
from skillkeeper.evolvers.mender import is_the_scripts_fault
from skillkeeper.evolvers.pivot.contrast import contrast, lesson_of
from skillkeeper.evolvers.pivot.deviation import locate, scores_of
from skillkeeper.evolvers.pivot.proposer import propose
from skillkeeper.evolvers.pivot.teacher import Recovery, Teacher
from skillkeeper.models.client import Models
from skillkeeper.parallel import in_parallel
from skillkeeper.records import Record, describe_invalid
from skillkeeper.rollouts.runner import Runner
from skillkeeper.rollouts.trajectory import Rollout, Step, Trajectory
from skillkeeper.skills.cases import Case
from skillkeeper.state.proposal import Deviation, Lesson


class Correction(Record):
    """A real run that went wrong, and how its user put it right."""

    model_config = ConfigDict(extra="forbid")

    prefix: tuple[Step, ...] = ()
    wrong: tuple[Step, ...] = Field(min_length=1)
    said: str = Field(min_length=1)
    after: tuple[Step, ...] = ()


def _as_the_user_corrected(case: Case, failed: Rollout) -> Recovery | None:
    """Both suffixes are the transcript's, since the student's own run does not share their prefix."""
    if case.correction is None:
        return None
    try:
        told = Correction.model_validate(case.correction)
    except ValidationError as error:
        raise SkillError(
            f"The `correction` of case {case.id} cannot be used: {describe_invalid(error)}.",
            "Correct it (docs/import.md gives its shape), or delete it.",
        ) from error
    wrong = Trajectory(steps=(*told.prefix, *told.wrong), ending="step_limit")
    return Recovery(
        case,
        Rollout(trajectory=wrong, grade=failed.grade),
        Deviation(step=len(told.prefix), found_by="model" if told.prefix else "start"),
        (Step(tool="user", arguments={"text": told.said}), *told.after),
    )


@dataclass(frozen=True)
class SkillPivot:
    config: Config
    models: Models
    runner: Runner
    say: Callable[[str], None]

    def propose(self, evidence: Evidence) -> Findings:
        if not (teachable := [each for each in evidence.failures if not is_the_scripts_fault(each)]):
            return Findings()
        chosen = one_of_each_kind(teachable, self.config.teacher.failures, evidence.attempt)
        corrected = {case.id: _as_the_user_corrected(case, failed) for case, failed in evidence.failures}
        if by_user := sum(bool(corrected[case.id]) for case, _ in chosen):
            self.say(f"a user's correction stands in for the teacher in {by_user} failed runs")
        if by_user < len(chosen):
            self.say(f"the teacher takes over {len(chosen) - by_user} failed runs")
        lost: list[ReplyError] = []

        def study(failure: tuple[Case, Rollout]) -> tuple[Recovery, Lesson] | None:
            try:
                recovery = corrected[failure[0].id] or self._recover(evidence, *failure)
                return (recovery, self._lesson(evidence, recovery)) if recovery else None
            except ReplyError as error:
                lost.append(error)
                return None

        if not any(studied := in_parallel(study, chosen, self.config.models.concurrency)):
            if lost:
                raise lost[0]
            return Findings()
        recoveries, lessons = zip(*filter(None, studied), strict=True)
        self.say(f"it put {len(lessons)} right; writing an edit")
        proposal = propose(self.models, evidence, recoveries, lessons)
        gaps = tuple(lesson.contrast.kind_of_gap for lesson in lessons if lesson.contrast)
        return Findings(tuple(map(self._with_step_scores, recoveries, lessons)), proposal, gaps)

    def _with_step_scores(self, recovery: Recovery, lesson: Lesson) -> Lesson:
        """Last, since they only feed a chart, and the embedder may still be loading."""
        if lesson.deviation.scores or len(recovery.failed.trajectory.steps) <= 1 or self.runner.is_outside:
            return lesson
        scores = scores_of(recovery.case, recovery.failed, self.models.embedder)
        return lesson.model_copy(update={"deviation": lesson.deviation.model_copy(update={"scores": scores})})

    def _recover(self, evidence: Evidence, case: Case, failed: Rollout) -> Recovery | None:
        if self.runner.is_outside:
            # Its steps used tools that we cannot take again, so there is no prefix to restore.
            deviation = Deviation(step=0, found_by="start")
        else:
            deviation = locate(
                self.models,
                evidence.skill,
                case,
                failed,
                self.config.stages.locator,
                self.config.teacher.trough_first,
            )
        if deviation.step > (restorable := self.runner.restorable(failed.trajectory)):
            deviation = deviation.model_copy(update={"step": restorable})
        return Teacher(self.config, self.models, self.runner).recover(evidence, case, failed, deviation)

    def _lesson(self, evidence: Evidence, recovery: Recovery) -> Lesson:
        analysis = contrast(self.models, evidence.skill, recovery) if self.config.stages.contrast else None
        return lesson_of(evidence.skill, recovery, analysis)
