"""SkillPivot's steps, in order: locate the deviation, continue from it, contrast, and propose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from skillkeeper.config import Config
from skillkeeper.errors import ReplyError
from skillkeeper.evolvers.evolver import Evidence, Findings
from skillkeeper.evolvers.kinds import OF_ONE_KIND, Run, kinds_of, times_studied
from skillkeeper.evolvers.mender import is_the_scripts_fault
from skillkeeper.evolvers.pivot.contrast import contrast, lesson_of
from skillkeeper.evolvers.pivot.corrections import as_the_user_corrected
from skillkeeper.evolvers.pivot.deviation import Located, locate, scores_of
from skillkeeper.evolvers.pivot.proposer import propose
from skillkeeper.evolvers.pivot.study import Study, cure_in_checks
from skillkeeper.evolvers.pivot.teacher import Recovery, Teacher
from skillkeeper.models.client import Models
from skillkeeper.parallel import in_parallel
from skillkeeper.progress import counting
from skillkeeper.rollouts.runner import Runner
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.skills.cases import Case
from skillkeeper.state.proposal import Lesson
from skillkeeper.state.steps import SearchStep

USES_OF_A_LESSON = 2
"""If its case still fails after that many edits, another failure of its kind is studied."""
ROLLOUTS_A_STUDY = 100
"""A study costs about five rollouts. Under a tight cap, trying edits tells more than further studies do."""


@dataclass(frozen=True)
class SkillPivot:
    config: Config
    models: Models
    runner: Runner
    _beyond_teacher: set[str] = field(default_factory=set)
    """The cases that it has failed to pass in this search."""

    def propose(self, evidence: Evidence) -> Findings:
        failures = [each for each in evidence.failures if not is_the_scripts_fault(each)]
        studies = self._studies(evidence, failures)
        if not any(study.teaches for study in studies.values()):
            return Findings()
        findings = self._write(evidence, failures, studies)
        lessons = self._lessons(evidence, studies)
        if findings.proposal and not findings.proposal.edits and any(s.cure for s in studies.values()):
            # The cure was not so plain after all, so the teacher is asked before the search gives up.
            cases, reason = tuple(case.id for case, _ in failures), findings.proposal.problem
            step = SearchStep(cases=cases, ending="skipped", reason=reason, lessons=lessons)
            again = self.propose(replace(evidence, earlier=(*evidence.earlier, step)))
            if again.proposal:
                return again
        gaps = [lesson.contrast.kind_of_gap for lesson in lessons if lesson.contrast]
        return replace(findings, lessons=lessons, gaps=(*findings.gaps, *gaps))

    def _write(self, evidence: Evidence, failures: Sequence[Run], studies: Mapping[str, Study]) -> Findings:
        return propose(self.models, self.config, evidence, failures, studies)

    def _studies(self, evidence: Evidence, failures: Sequence[Run]) -> dict[str, Study]:
        """By case. What an earlier step found out is not paid for again."""
        known = {case: Study(is_beyond_teacher=True) for case in self._beyond_teacher}
        known |= {each.case: Study(lesson=each) for step in evidence.earlier for each in step.lessons}
        studies = {case.id: known[case.id] for case, _ in failures if case.id in known}
        lost: list[ReplyError] = []

        def study_one_of(group: Sequence[Run]) -> dict[str, Study]:
            found = {}
            for case, failed in group:
                try:
                    found[case.id] = self._study(evidence, case, failed)
                except ReplyError as error:
                    lost.append(error)
                if any(each.teaches for each in found.values()):
                    break
            return found

        most = int(min(self.config.teacher.failures, 1 + max(evidence.spare, 0) / ROLLOUTS_A_STUDY))
        groups = self._to_study(evidence, failures, studies)[:most]
        with counting(
            "the teacher retries failed runs from where they went wrong", len(groups), "run"
        ) as count:
            for found in in_parallel(count.each(study_one_of), groups, self.config.models.concurrency):
                studies |= found
        if lost and not any(study.teaches for study in studies.values()):
            raise lost[0]
        return studies

    def _to_study(
        self, evidence: Evidence, failures: Sequence[Run], known: Mapping[str, Study]
    ) -> list[Sequence[Run]]:
        """Groups in which one lesson is enough, since the writer reads the other runs for itself."""
        uses = times_studied(evidence)
        fresh = {case for case, study in known.items() if study.lesson and uses[case] < USES_OF_A_LESSON}
        groups: list[Sequence[Run]] = []
        for kind in kinds_of(failures, evidence):
            ids = {case.id for case, _ in kind}
            if ids.isdisjoint(fresh) and len(ids & self._beyond_teacher) < OF_ONE_KIND:
                unstudied = (run for run in kind if run[0].id not in known)
                groups.append(sorted(unstudied, key=lambda run: run[0].correction is None)[:OF_ONE_KIND])
        return list(filter(None, groups))

    def _study(self, evidence: Evidence, case: Case, failed: Rollout) -> Study:
        found = as_the_user_corrected(case, failed) or self._recover(evidence, case, failed)
        if found is None:
            self._beyond_teacher.add(case.id)
            return Study(is_beyond_teacher=True)
        if isinstance(found, str):
            return Study(cure=found)
        analysis = contrast(self.models, evidence.skill, found) if self.config.stages.contrast else None
        return Study(found, lesson_of(evidence.skill, found, analysis))

    def _recover(self, evidence: Evidence, case: Case, failed: Rollout) -> Recovery | str | None:
        """The teacher's continuation, or in its place the cure that the failure itself shows."""
        settings, deviation = self.config.teacher, Located(step=0, found_by="start")
        if not self.runner.is_outside:  # or its steps used tools that we cannot take again
            ask_model = self.config.stages.locator
            deviation = locate(self.models, evidence.skill, case, failed, ask_model, settings.trough_first)
        cure = deviation.cure or cure_in_checks((case, failed))
        if cure and self._trusts_a_cure(evidence, case):
            return cure
        step = min(deviation.step, self.runner.restorable(failed.trajectory))
        teacher = Teacher(self.config, self.models, self.runner)
        return teacher.recover(evidence, case, failed, deviation.model_copy(update={"step": step}))

    def _trusts_a_cure(self, evidence: Evidence, case: Case) -> bool:
        """Not for a case that has outlasted an edit."""
        fair = (step for step in evidence.earlier if step.ending in (None, "skipped"))
        return not any(case.id in step.cases for step in fair)

    def _lessons(self, evidence: Evidence, studies: Mapping[str, Study]) -> tuple[Lesson, ...]:
        """Those that the step's record should hold: a kept step's are on record already."""
        on_record = [each for step in evidence.earlier if step.kept for each in step.lessons]
        return tuple(
            self._with_step_scores(study.lesson, study.recovery) if study.recovery else study.lesson
            for study in studies.values()
            if study.lesson and study.lesson not in on_record
        )

    def _with_step_scores(self, lesson: Lesson, recovery: Recovery) -> Lesson:
        """Last, since they only feed a chart, and the embedder may still be loading."""
        if lesson.deviation.scores or len(recovery.failed.trajectory.steps) <= 1 or self.runner.is_outside:
            return lesson
        scores = scores_of(recovery.case, recovery.failed, self.models.embedder)
        return lesson.model_copy(update={"deviation": lesson.deviation.model_copy(update={"scores": scores})})
