"""Running a skill's cases, alone or against an earlier version of it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from statistics import fmean

from skillkeeper.errors import BudgetError, OutsideError, SkillError
from skillkeeper.gate.measure import LEVEL, measure
from skillkeeper.gate.paired.compare import MIN_CASES
from skillkeeper.gate.paired.draws import Terms
from skillkeeper.gate.paired.trial import MAX_UNSCORED
from skillkeeper.rollouts.routing import trigger_cases
from skillkeeper.rounds.run import Run
from skillkeeper.skills.cases import Case, Side, on_side, uses
from skillkeeper.skills.discovery import SkillFolder
from skillkeeper.skills.evals.loading import load_cases, omissions
from skillkeeper.skills.evals.sources import EVAL_FILE
from skillkeeper.skills.layout import SKILL_FILE
from skillkeeper.skills.skill import Skill
from skillkeeper.state.measurement import Measurement, Verdict
from skillkeeper.templates import quoted


@dataclass(frozen=True)
class CaseResult:
    id: str
    split: Side
    score: float | None
    unmet: tuple[str, ...]


@dataclass(frozen=True)
class Evaluation:
    name: str
    path: str
    score: float | None = None
    trigger_score: float | None = None
    verdict: Verdict | None = None
    rollouts: int = 0
    note: str = ""
    cases: tuple[CaseResult, ...] = ()
    measurement: Measurement | None = None
    exit_status: int = 0
    student: str | None = None
    other_students: tuple["Evaluation", ...] = ()


@dataclass(frozen=True)
class Evaluator:
    run: Run
    found: Sequence[SkillFolder]
    earlier: Sequence[SkillFolder] | None
    """The skills of the revision to compare with."""
    held_out_only: bool = False
    cases_from_earlier: bool = False

    def require_models(self, folders: Sequence[SkillFolder]) -> None:
        """A role that only the last skill needs is missed before the first is run."""
        for folder in folders:
            with suppress(SkillError):
                if uses(load_cases(folder), "judged"):
                    self.run.config.models.of("judge")

    def evaluate(self, folder: SkillFolder) -> Evaluation:
        """Worse for any student is worse. As at the gate, an edit that breaks cases for one is no gain."""
        with suppress(SkillError):  # its result will name the fault
            if left_out := omissions(folder):
                self.run.say(left_out)
        self.run.use_environment_of(folder)
        result = self._with_its_student(folder)
        further = self.run.others if result.rollouts else ()
        others = tuple(replace(self, run=other)._with_its_student(folder) for other in further)
        for each in others:
            if each.verdict == "worse" and result.verdict != "worse":
                result = replace(result, verdict="worse", note=f"With {each.student}: {each.note}")
            elif result.verdict == "better" and each.measurement and each.measurement.finding == "breaks":
                result = replace(result, verdict="inconclusive", note=f"With {each.student}: {each.note}")
            status = max(result.exit_status, each.exit_status)
            result = replace(result, rollouts=result.rollouts + each.rollouts, exit_status=status)
        return replace(result, other_students=others)

    def _with_its_student(self, folder: SkillFolder) -> Evaluation:
        student = None if self.run.config.agent.command else self.run.config.models.student
        verdict: Verdict | None = None if self.earlier is None else "inconclusive"
        result = Evaluation(
            folder.name, folder.path, verdict=verdict, student=student.name if student else None
        )
        if self.run.models.any_down:
            return replace(result, note="Not started, as a model is down.", exit_status=3)
        start = self.run.runner.rollouts
        try:
            result = self._evaluated(folder, result)
        except (SkillError, OutsideError, BudgetError) as error:
            result = replace(result, note=str(error), exit_status=error.exit_status)
        return replace(result, rollouts=self.run.runner.rollouts - start)

    def _evaluated(self, folder: SkillFolder, result: Evaluation) -> Evaluation:
        config = self.run.config
        # An agent command alone cannot be asked which skill it would load.
        can_route = config.models.student or not config.agent.command
        skill = folder.load()
        before = self._earlier_version(skill)
        if (judged_by := before if self.cases_from_earlier else folder) is None:
            return replace(result, note="It is new, so the base has no cases for it.")
        queries = (
            trigger_cases(judged_by, self.found, self.run.models.embedder, folder.name) if can_route else ()
        )
        kinds = load_cases(judged_by), queries
        tasks, queries = (on_side(kind, "held-out") if self.held_out_only else kind for kind in kinds)
        if not tasks and not queries:
            lacks = f"It has no {'held-out ' * self.held_out_only}cases in {EVAL_FILE}"
            return replace(result, note=f"{lacks}; `skillkeeper draft` writes some.")
        if self.earlier is None:
            return self._scored(result, skill, (*tasks, *queries))
        try:
            if before is None:
                raise SkillError("there is no such skill.", "")
            base = before.load()
        except SkillError as error:
            note = f"Nothing to compare with. In that revision: {error.cause}"
            return replace(self._scored(result, skill, (*tasks, *queries)), note=note)
        if base.digest == skill.digest:
            return replace(result, note="The two versions are identical.")
        redescribed = base.document.description != skill.document.description
        wanted = (
            tasks if base.content != skill.content or not queries else (),
            queries if redescribed else (),
        )
        return self._compared(result, base, skill, [kind for kind in wanted if kind] or [tasks or queries])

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

    def _scored(self, result: Evaluation, skill: Skill, cases: Sequence[Case]) -> Evaluation:
        self.run.runner.probe(cases)
        self.run.say(f"{skill.name}: running {len(cases)} cases")
        graded = list(
            zip(cases, (each.grade for each in self.run.runner.first_pass(skill, cases)), strict=True)
        )

        def mean(of_queries: bool) -> float | None:
            scores = [
                each.score for case, each in graded if case.is_query == of_queries and each.score is not None
            ]
            return fmean(scores) if scores else None

        results = tuple(
            CaseResult(
                case.id,
                case.side,
                each.score,
                _in_words(case) if case.is_query and each.failed else each.unmet,
            )
            for case, each in graded
        )
        result = replace(result, score=mean(False), trigger_score=mean(True), cases=results)
        if unscored := sum(each.score is None for each in results):
            status = 3 if unscored > MAX_UNSCORED * len(results) else 0
            return replace(
                result, note=f"{unscored} of {len(results)} could not be scored.", exit_status=status
            )
        return result

    def _compared(
        self, result: Evaluation, base: Skill, skill: Skill, kinds: Sequence[Sequence[Case]]
    ) -> Evaluation:
        """When both the description and the content changed, the two tests share the level."""
        enough, few = (
            [each for each in kinds if len(each) >= MIN_CASES],
            [e for e in kinds if len(e) < MIN_CASES],
        )
        if few:
            result = self._scored(result, skill, [case for cases in few for case in cases])
            kind = "trigger queries" if few[0][0].is_query else "cases"
            result = replace(result, note=f"A comparison takes {MIN_CASES - len(few[0])} more {kind}.")
        if not enough:
            return result
        measurements = []
        for cases in enough:
            self.run.runner.probe(cases)
            self.run.say(f"{skill.name}: comparing on {len(cases)} cases")
            terms = Terms(level=LEVEL / len(enough), seek_harm=True)
            measurements.append(each := measure(self.run.runner, base, skill, cases, terms))
            result = (
                replace(result, trigger_score=each.after)
                if cases[0].is_query
                else replace(result, score=each.after)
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
        status = 3 if told.finding == "unscored" else int(verdict == "worse")
        return replace(result, verdict=verdict, note=note, measurement=told, exit_status=status)


def _in_words(query: Case) -> tuple[str]:
    wrongly = "loaded" if query.assertions[0].negated else "not loaded"
    return (f"{wrongly} for {quoted(query.prompt)}",)
