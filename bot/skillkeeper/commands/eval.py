"""Running a skill's cases, alone or against an earlier version of it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from difflib import SequenceMatcher
from statistics import fmean
from typing import Literal

from skillkeeper.errors import BudgetError, Loss, OutsideError, SkillError
from skillkeeper.gate.measure import LEVEL, measure
from skillkeeper.gate.paired.compare import MIN_CASES
from skillkeeper.gate.paired.draws import Terms
from skillkeeper.gate.paired.trial import MAX_UNSCORED
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.routing import trigger_cases
from skillkeeper.rollouts.runner import Runner
from skillkeeper.rollouts.trajectory import Outcome, Rollout
from skillkeeper.skills.cases import Case, Side, on_side, uses
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.evals.loading import load_cases, omissions
from skillkeeper.skills.evals.sources import EVAL_FILE
from skillkeeper.skills.layout import SKILL_FILE
from skillkeeper.skills.skill import Skill
from skillkeeper.state.measurement import Measurement, Verdict
from skillkeeper.templates import quoted
from skillkeeper.workshop import Workshop


@dataclass(frozen=True)
class CaseResult:
    id: str
    split: Side
    score: float | None
    unmet: tuple[str, ...]
    outcome: Outcome
    loss: Loss | None
    cached: bool
    made_at: datetime


@dataclass(frozen=True)
class LostRollout:
    id: str
    """The case's."""
    version: Literal["current", "earlier"]
    loss: Loss
    cause: str


@dataclass(frozen=True)
class Evaluation:
    name: str
    path: str
    score: float | None = None
    trigger_score: float | None = None
    verdict: Verdict | None = None
    rollouts: int = 0
    cached: int = 0
    """How many of the rollouts rest on replies from an earlier run."""
    oldest: datetime | None = None
    """When the oldest of those was made."""
    lost: tuple[LostRollout, ...] = ()
    note: str = ""
    cases: tuple[CaseResult, ...] = ()
    measurement: Measurement | None = None
    exit_status: int = 0
    student: str | None = None
    other_students: tuple["Evaluation", ...] = ()


@dataclass(frozen=True)
class Evaluator:
    workshop: Workshop
    found: Sequence[SkillFolder]
    earlier: Sequence[SkillFolder] | None
    """The skills of the revision to compare with."""
    held_out_only: bool = False
    cases_from_earlier: bool = False
    fresh: bool = False

    def require_models(self, folders: Sequence[SkillFolder]) -> None:
        """A role that only the last skill needs is missed before the first is run."""
        for folder in folders:
            with suppress(SkillError):
                if uses(load_cases(folder), "judged"):
                    self.workshop.config.models.of("judge")

    def evaluate(self, folder: SkillFolder) -> Evaluation:
        """Worse for any student is worse. As at the gate, an edit that breaks cases for one is no gain."""
        with suppress(SkillError):  # its result will name the fault
            if left_out := omissions(folder):
                self.workshop.say(left_out)
        result = self._with_its_student(folder)
        further = self.workshop.other_students if result.rollouts else ()
        others = tuple(replace(self, workshop=other)._with_its_student(folder) for other in further)
        for each in others:
            if each.verdict == "worse" and result.verdict != "worse":
                result = replace(result, verdict="worse", note=f"With {each.student}: {each.note}")
            elif result.verdict == "better" and each.measurement and each.measurement.finding == "breaks":
                result = replace(result, verdict="inconclusive", note=f"With {each.student}: {each.note}")
            status = max(result.exit_status, each.exit_status)
            result = replace(result, rollouts=result.rollouts + each.rollouts, exit_status=status)
        return replace(result, other_students=others)

    def _with_its_student(self, folder: SkillFolder) -> Evaluation:
        student = None if self.workshop.config.agent.command else self.workshop.config.models.student
        verdict: Verdict | None = None if self.earlier is None else "inconclusive"
        result = Evaluation(
            folder.name, folder.path, verdict=verdict, student=student.name if student else None
        )
        if self.workshop.models.any_down:
            return replace(result, note="Not started, as a model is down.", exit_status=3)
        made: list[tuple[Job, Rollout]] = []
        runner = self.workshop.runner.for_skill(
            lambda: self.workshop.environments.of(folder),
            fresh=self.fresh,
            seen=lambda *pair: made.append(pair),
        )
        try:
            result = self._evaluated(runner, folder, result)
        except (SkillError, OutsideError, BudgetError) as error:
            result = replace(result, note=str(error), exit_status=error.exit_status)
        old = [rollout.made_at for _, rollout in made if _is_cached_score(runner, rollout)]
        result = replace(result, rollouts=runner.rollouts, cached=len(old), oldest=min(old, default=None))
        return replace(result, lost=_losses(folder, made))

    def _evaluated(self, runner: Runner, folder: SkillFolder, result: Evaluation) -> Evaluation:
        config = self.workshop.config
        # An agent command alone cannot be asked which skill it would load.
        can_route = config.models.student or not config.agent.command
        skill = folder.load()
        before = self._earlier_version(skill)
        if (judged_by := before if self.cases_from_earlier else folder) is None:
            return replace(result, note="It is new, so the base has no cases for it.")
        queries = (
            trigger_cases(judged_by, self.found, self.workshop.models.embedder, folder.name)
            if can_route
            else ()
        )
        kinds = load_cases(judged_by), queries
        tasks, queries = (on_side(kind, "held-out") if self.held_out_only else kind for kind in kinds)
        if not tasks and not queries:
            lacks = f"It has no {'held-out ' * self.held_out_only}cases in {EVAL_FILE}"
            return replace(result, note=f"{lacks}; `skillkeeper draft` writes some.")
        if self.earlier is None:
            return self._scored(runner, result, skill, (*tasks, *queries))
        try:
            if before is None:
                raise SkillError("there is no such skill.", "")
            base = before.load()
        except SkillError as error:
            result = self._scored(runner, result, skill, (*tasks, *queries))
            note = f"Nothing to compare with. In that revision: {error.cause} {result.note}"
            return replace(result, note=note.rstrip())
        if base.digest == skill.digest:
            return replace(result, note="The two versions are identical.")
        redescribed = base.document.description != skill.document.description
        wanted = (
            tasks if base.content != skill.content or not queries else (),
            queries if redescribed else (),
        )
        return self._compared(
            runner, result, base, skill, [kind for kind in wanted if kind] or [tasks or queries]
        )

    def _earlier_version(self, skill: Skill) -> SkillFolder | None:
        """The one in the same folder or, after a move, the vanished one that is most like it."""
        present = {each.path for each in self.found} - {skill.path}

        def likeness(other: SkillFolder) -> float:
            if other.path == skill.path or other.name == skill.name:
                return 2 + (other.path == skill.path)
            old, new = other.read(SKILL_FILE), skill.files[SKILL_FILE]
            return SequenceMatcher(None, old.split(), new.split()).ratio()

        best = max(
            (each for each in self.earlier or () if each.path not in present), key=likeness, default=None
        )
        return best if best and likeness(best) >= 0.5 else None

    def _scored(self, runner: Runner, result: Evaluation, skill: Skill, cases: Sequence[Case]) -> Evaluation:
        runner.probe(cases)
        self.workshop.say(f"{skill.name}: running {len(cases)} cases")
        rollouts = runner.run([Job(skill, case) for case in cases])
        results = [(case, _result_of(runner, case, each)) for case, each in zip(cases, rollouts, strict=True)]
        tasks, queries = ([each for case, each in results if case.is_query == kind] for kind in (False, True))
        result = replace(result, score=_mean(tasks), trigger_score=_mean(queries), cases=(*tasks, *queries))
        if not (lost := [case for case, each in results if each.outcome == "lost"]):
            return result
        is_much = any(kind and _mean(kind) is None for kind in (tasks, queries))
        note = f"{len(lost)} of {len(cases)} could not be scored."
        if len(lost) == len(cases):
            note = f"No case could be scored. {rollouts[0].grade.unmet[0]}"
        return replace(
            result,
            note=note,
            exit_status=3 if is_much or any(case.critical for case in lost) else 0,
        )

    def _compared(
        self, runner: Runner, result: Evaluation, base: Skill, skill: Skill, kinds: Sequence[Sequence[Case]]
    ) -> Evaluation:
        """When both the description and the content changed, the two tests share the level."""
        enough, few = (
            [each for each in kinds if len(each) >= MIN_CASES],
            [e for e in kinds if len(e) < MIN_CASES],
        )
        if few:
            result = self._scored(runner, result, skill, [case for cases in few for case in cases])
            kind = "trigger queries" if few[0][0].is_query else "cases"
            note = f"A comparison takes {MIN_CASES - len(few[0])} more {kind}. {result.note}"
            result = replace(result, note=note.rstrip())
        if not enough:
            return result
        measurements = []
        for cases in enough:
            runner.probe(cases)
            self.workshop.say(f"{skill.name}: comparing on {len(cases)} cases")
            terms = Terms(level=LEVEL / len(enough), seek_harm=True)
            measurements.append(each := measure(runner, base, skill, cases, terms))
            score = None if each.finding == "unscored" else each.after
            result = (
                replace(result, trigger_score=score) if cases[0].is_query else replace(result, score=score)
            )
        told = min(
            measurements,
            key=lambda each: (each.verdict != "worse", each.on_the_merits and not each.broken, each.verdict),
        )
        if few and told.verdict == "better":
            return replace(result, measurement=told)  # part of the change went unmeasured
        # An owner who marks a case critical asks for no statistics about it.
        is_critical = any(case.critical and case.id in told.broken for cases in enough for case in cases)
        verdict = "worse" if is_critical else told.verdict
        note = told.reason if self.held_out_only else told.reason.replace("held-out ", "")
        is_unscored = result.exit_status or any(each.finding == "unscored" for each in measurements)
        status = 1 if verdict == "worse" else 3 if is_unscored else 0
        return replace(result, verdict=verdict, note=note, measurement=told, exit_status=status)


def _result_of(runner: Runner, case: Case, rollout: Rollout) -> CaseResult:
    grade, cached = rollout.grade, _is_cached_score(runner, rollout)
    unmet = _in_words(case) if case.is_query and grade.failed else grade.unmet
    return CaseResult(
        case.id, case.side, grade.score, unmet, rollout.outcome, grade.loss, cached, rollout.made_at
    )


def _is_cached_score(runner: Runner, rollout: Rollout) -> bool:
    return rollout.outcome != "lost" and runner.is_from_the_cache(rollout)


def _mean(results: Sequence[CaseResult]) -> float | None:
    """None if much was lost: the hardest cases are the likeliest to be, so the rest would flatter."""
    scores = [each.score for each in results if each.score is not None]
    return fmean(scores) if scores and len(results) - len(scores) <= MAX_UNSCORED * len(results) else None


def _losses(folder: SkillFolder, made: Sequence[tuple[Job, Rollout]]) -> tuple[LostRollout, ...]:
    lost = [(job, each.grade.loss, each.grade.unmet[0]) for job, each in made if each.grade.loss]
    current = folder.load().digest if lost else ""
    told = (
        LostRollout(job.case.id, "current" if job.skill.digest == current else "earlier", loss, cause)
        for job, loss, cause in lost
    )
    return tuple(sorted(told, key=lambda each: (each.id, each.version, each.cause)))


def _in_words(query: Case) -> tuple[str]:
    wrongly = "loaded" if query.assertions[0].negated else "not loaded"
    return (f"{wrongly} for {quoted(query.prompt)}",)
