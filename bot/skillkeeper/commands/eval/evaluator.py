"""Evaluating one skill: which cases are run, on which versions, and with which students."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from skillkeeper.cases.kept import kept_drafts
from skillkeeper.commands.eval.baseline import with_baseline
from skillkeeper.commands.eval.comparison import compared, earlier_version, kinds_to_compare
from skillkeeper.commands.eval.explaining import Explainer, is_cached_score, version_of
from skillkeeper.commands.eval.results import Evaluation, LostRollout
from skillkeeper.commands.eval.scoring import scored
from skillkeeper.errors import BudgetError, OutsideError, SkillError
from skillkeeper.progress import counted, in_turn, stage
from skillkeeper.project.project import Project
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.local_reports import save_locally
from skillkeeper.rollouts.routing import trigger_cases
from skillkeeper.rollouts.runner import Runner
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.skills.cases import Case, on_side, uses
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.evals.loading import load_cases, omissions
from skillkeeper.skills.evals.sources import EVAL_FILE
from skillkeeper.skills.skill import Skill
from skillkeeper.state.store import STATE_BRANCH
from skillkeeper.workshop import Workshop


@dataclass(frozen=True)
class Evaluator:
    project: Project
    workshop: Workshop
    found: Sequence[SkillFolder]
    earlier: Sequence[SkillFolder] | None
    """The skills of the revision to compare with."""
    held_out_only: bool = False
    cases_from_earlier: bool = False
    fresh: bool = False
    baseline: bool = False
    root: Path | None = None
    """The repository whose report is to show how the cases went."""

    def require_models(self, folders: Sequence[SkillFolder]) -> None:
        """A role that only the last skill needs is missed before the first is run."""
        for folder in folders:
            with suppress(SkillError):
                if uses(load_cases(folder), "judged"):
                    self.workshop.config.models.of("judge")

    def evaluate_all(self, folders: Sequence[SkillFolder]) -> list[Evaluation]:
        return [self.evaluate(each) for each in in_turn("evaluating", folders, "skill", lambda it: it.name)]

    def evaluate(self, folder: SkillFolder) -> Evaluation:
        with suppress(SkillError):  # its result will name the fault
            if left_out := omissions(folder):
                self.workshop.say(left_out)
        result = self._with_its_student(folder)
        further = self.workshop.other_students if result.rollouts else ()
        others = [replace(self, workshop=each, root=None)._with_its_student(folder) for each in further]
        return _joined(result, others)

    def _with_its_student(self, folder: SkillFolder) -> Evaluation:
        student = None if self.workshop.config.agent.command else self.workshop.config.models.student
        result = Evaluation(folder.name, folder.path, student=student.name if student else None)
        result = result if self.earlier is None else replace(result, verdict="inconclusive")
        if self.workshop.models.any_down:
            return replace(result, note="Not started, as a model is down.", exit_status=3)
        made: list[tuple[Job, Rollout]] = []
        runner = self.workshop.runner.for_skill(
            lambda: self.workshop.environments.of(folder),
            fresh=self.fresh,
            seen=lambda *pair: made.append(pair),
        )
        try:
            skill = folder.load()
            before = earlier_version(skill, self.found, self.earlier or ())
            if (source := before if self.cases_from_earlier else folder) is None:
                return replace(result, note="It is new, so the base has no cases for it.")
            tasks, queries = self._cases(self._with_drafts(source, skill, before), folder.name)
            result = self._evaluated(runner, result, skill, before, tasks, queries)
            if self.baseline and tasks:
                stage(f"running {counted(len(tasks), 'case')} again without the skill, to compare")
                aided = {job.case.id: each for job, each in made if not job.repeat and not job.case.is_query}
                result = with_baseline(runner, result, skill, tasks, aided)
        except (SkillError, OutsideError, BudgetError) as error:
            result = replace(result, note=str(error), exit_status=error.exit_status)
        old = [rollout.made_at for _, rollout in made if is_cached_score(runner, rollout)]
        result = replace(result, rollouts=runner.rollouts, cached=len(old), oldest=min(old, default=None))
        if not made:
            return result
        explainer = Explainer(runner, skill, made)
        if self.root:
            save_locally("eval", self.root, folder.path, explainer.case_reports(result))
        return replace(explainer.with_comparisons(result), lost=_losses(skill, made))

    def _with_drafts(self, source: SkillFolder, skill: Skill, before: SkillFolder | None) -> SkillFolder:
        drafts = kept_drafts(self.project, source, skill, before)
        if count := len(drafts.cases) + len(drafts.queries):
            self.workshop.say(f"using {counted(count, 'drafted case')} from the branch {STATE_BRANCH}")
        return drafts.merged

    def _cases(self, source: SkillFolder, name: str) -> tuple[Sequence[Case], Sequence[Case]]:
        """Tasks, and trigger queries. An agent command alone cannot be asked which skill it would load."""
        can_route = self.workshop.config.models.student or not self.workshop.config.agent.command
        queries = trigger_cases(source, self.found, self.workshop.models.embedder, name) if can_route else ()
        tasks = load_cases(source)
        return (
            (on_side(tasks, "held-out"), on_side(queries, "held-out"))
            if self.held_out_only
            else (tasks, queries)
        )

    def _evaluated(
        self,
        runner: Runner,
        result: Evaluation,
        skill: Skill,
        before: SkillFolder | None,
        tasks: Sequence[Case],
        queries: Sequence[Case],
    ) -> Evaluation:
        if not tasks and not queries:
            lacks = f"It has no {'held-out ' * self.held_out_only}cases in {EVAL_FILE}"
            return replace(result, note=f"{lacks}; `skillkeeper draft` writes some.")
        if self.earlier is None:
            return scored(runner, result, skill, (*tasks, *queries))
        try:
            if before is None:
                raise SkillError("there is no such skill.", "")
            base = before.load()
        except SkillError as error:
            result = scored(runner, result, skill, (*tasks, *queries))
            note = f"Nothing to compare with. In that revision: {error.cause} {result.note}"
            return replace(result, note=note.rstrip())
        if base.digest == skill.digest:
            return replace(result, note="The two versions are identical.")
        result = compared(runner, result, base, skill, kinds_to_compare(base, skill, tasks, queries))
        return result if self.held_out_only else replace(result, note=result.note.replace("held-out ", ""))


def _joined(result: Evaluation, others: Sequence[Evaluation]) -> Evaluation:
    """Worse for any student is worse. As at the gate, an edit that breaks too much for one is no gain."""
    for each in others:
        if each.verdict == "worse" and result.verdict != "worse":
            result = replace(result, verdict="worse", note=f"With {each.student}: {each.note}")
        elif result.verdict == "better" and each.measurement and each.measurement.finding == "breaks":
            result = replace(result, verdict="inconclusive", note=f"With {each.student}: {each.note}")
        status = max(result.exit_status, each.exit_status)
        result = replace(result, rollouts=result.rollouts + each.rollouts, exit_status=status)
    return replace(result, other_students=tuple(others))


def _losses(current: Skill, made: Sequence[tuple[Job, Rollout]]) -> tuple[LostRollout, ...]:
    lost = (
        LostRollout(job.case.id, version_of(job.skill, current), each.grade.loss, each.grade.unmet[0])
        for job, each in made
        if each.grade.loss
    )
    return tuple(sorted(lost, key=lambda each: (each.id, each.version, each.cause)))
