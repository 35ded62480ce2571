"""The teacher's continuation from the student's prefix."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from skillkeeper.config import Config
from skillkeeper.errors import ReplyError
from skillkeeper.evolvers.evolver import Evidence
from skillkeeper.evolvers.excerpts import fitted
from skillkeeper.models.client import Models
from skillkeeper.models.structured import Sentences
from skillkeeper.records import Record
from skillkeeper.rollouts.agent import Agent, Coaching
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.runner import Runner
from skillkeeper.rollouts.trajectory import Grade, Rollout, Step
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill
from skillkeeper.state.proposal import Deviation
from skillkeeper.templates import prompt

HINT_CHARACTERS = 4000


@dataclass(frozen=True)
class Recovery:
    case: Case
    failed: Rollout
    deviation: Deviation
    passing_suffix: tuple[Step, ...]

    @property
    def prefix(self) -> tuple[Step, ...]:
        return self.failed.trajectory.steps[: self.deviation.step]

    @property
    def failed_suffix(self) -> tuple[Step, ...]:
        return self.failed.trajectory.steps[self.deviation.step :]

    @property
    def turning_point(self) -> tuple[Step | None, Step]:
        """The wrong step, and the teacher's that is most like it: a teacher often looks around first."""
        if not self.failed_suffix:
            return None, self.passing_suffix[0]
        wrong = self.failed_suffix[0]
        different = [
            step for step in self.passing_suffix if step.action != wrong.action
        ] or self.passing_suffix
        return wrong, max(
            different, key=lambda step: SequenceMatcher(None, wrong.action[:400], step.action[:400]).ratio()
        )


class Hint(Record):
    hint: Sentences


@dataclass(frozen=True)
class Teacher:
    config: Config
    models: Models
    runner: Runner

    def recover(
        self, evidence: Evidence, case: Case, failed: Rollout, deviation: Deviation
    ) -> Recovery | None:
        """Only a continuation that passes the grader is kept. None means that every fair try failed."""
        settings, steps = self.config.teacher, failed.trajectory.steps
        prefix, failed_suffix = steps[: deviation.step], steps[deviation.step :]
        to_avoid = failed_suffix if settings.sees_failed_run else ()
        lost_hints: list[ReplyError] = []

        def hint_after(taken: Sequence[Step]) -> str:
            # Looking around, even as the student did, needs no hint: asking would only cost a call.
            is_repeat = any(taken[-1].action == step.action for step in failed_suffix[:1])
            is_astray = is_repeat or taken[-1].status in ("error", "invalid")
            wanted = self.config.stages.reflector and is_astray
            try:
                return (
                    self._reflect(evidence.skill, case, failed_suffix, taken, len(prefix)) if wanted else ""
                )
            except ReplyError as error:
                lost_hints.append(error)
                return ""

        def lost_if_unaided(continued: Rollout) -> Rollout:
            """It may pass without its hint, but a failure without one says nothing."""
            if lost_hints and continued.grade.failed:
                return continued.model_copy(update={"grade": Grade.lost_to(lost_hints[0])})
            return continued

        coaching = Coaching(prefix, to_avoid, evidence.references, hint_after)
        teacher = Agent(self.models, "teacher", settings.max_steps, self.runner.toolbox, coaching)
        key = (self.config.models, settings, self.config.stages, evidence.references, prefix, to_avoid)
        lost: list[Grade] = []
        for attempt in range(settings.attempts):
            job = Job(evidence.skill, case, f"teacher {evidence.round_number}.{attempt}")
            lost_hints.clear()
            continued = self.runner.run_as(teacher, job, (*key, *self.runner.toolbox.key), lost_if_unaided)
            if continued.grade.passed:
                return Recovery(case, failed, deviation, continued.trajectory.steps[deviation.step :])
            if continued.outcome == "lost":
                lost.append(continued.grade)
        if lost and lost[0].loss:
            raise ReplyError("The teacher's run could not be scored.", lost[0].unmet[0], lost[0].loss)
        return None

    def _reflect(
        self, skill: Skill, case: Case, to_avoid: Sequence[Step], taken: Sequence[Step], kept: int
    ) -> str:
        """The hint goes into the teacher's conversation, and never into the steps that are saved."""
        # The checks are no clue here, since the teacher must not learn of them.
        wrong, latest = fitted(skill, [(to_avoid[:1], set()), (taken[-2:], set())], HINT_CHARACTERS)
        values = {"wrong": wrong, "kept": kept, "latest": latest, "first": len(taken) - len(latest) + 1}
        asked = prompt("evolvers/pivot/prompts/reflect", task=case.prompt, **values)
        return self.models.ask("writer", asked, Hint).hint.strip()
