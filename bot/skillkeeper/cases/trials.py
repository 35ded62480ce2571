"""Running new cases without the skill and with it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from skillkeeper.cases.context import DraftingContext
from skillkeeper.cases.dependencies import missing_for_checks, missing_for_job
from skillkeeper.cases.new_case import CaseFlaw, NewCase
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.runner import Runner
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.skills.skill import Skill, no_skill
from skillkeeper.state.drafts import FIX_NOT_SHOWN, NOT_INSTALLED, UNRUNNABLE

_OF_A_CHECK = ("A `command` assertion", "A `regex` assertion")


def rollouts_for(case: NewCase) -> int:
    """At most."""
    return 4 if case.fix else 2


@dataclass(frozen=True)
class Trials:
    runner: Runner
    context: DraftingContext
    shortening: bool

    def run(self, cases: Sequence[NewCase], both_ways: bool) -> None:
        """Unless `both_ways`, a case that plainly fails without the skill is not run with it."""
        for each, missing in zip(
            cases, missing_for_checks(self.context, [c.case for c in cases]), strict=True
        ):
            each.loss = None
            if missing:
                each.flaw = CaseFlaw(NOT_INSTALLED, f"A check uses `{missing[0]}`, which is not installed.")
        self._show_fixes([each for each in _sound(cases) if each.fix])
        bare = no_skill(self.context.skill.name)
        for each, run in self._runs([] if self.shortening else _sound(cases), lambda _: bare):
            # A check may run the skill's own script, and a lost agent may reach for what is missing.
            each.without_skill = run
            if run.grade.loss == "setup" or not _flaw_behind(run):
                self._note(each, run)
        # Where the skill lacks something, only a run with the skill tells whether the case needs it.
        always = both_ways or bool(self.context.environment.lacking)
        self.run_with_skill([each for each in _sound(cases) if always or not _failed_unaided(each)])

    def run_with_skill(self, cases: Sequence[NewCase]) -> None:
        for each, run in self._runs(cases, lambda _: self.context.skill):
            each.with_skill = run
            if _flaw_behind(run) or not run.grade.loss or not _failed_unaided(each):
                self._note(each, run)

    def _show_fixes(self, cases: Sequence[NewCase]) -> None:
        for each, run in self._runs(cases, lambda each: each.fix.after if each.fix else None):
            self._note(each, run)
            if run.grade.failed:
                each.flaw = each.flaw or CaseFlaw(FIX_NOT_SHOWN, "", is_in_a_check=False)
        for each, run in self._runs(_sound(cases), lambda each: each.fix.before if each.fix else None):
            self._note(each, run)
            if run.grade.passed:
                each.flaw = CaseFlaw(FIX_NOT_SHOWN, "", is_in_a_check=False)

    def _note(self, case: NewCase, run: Rollout) -> None:
        if name := missing_for_job(case.case, self.context.skill, run):
            case.flaw = CaseFlaw(NOT_INSTALLED, f"The job needs `{name}`, which is not installed.", False)
        elif flaw := _flaw_behind(run):
            case.flaw = flaw
        elif run.grade.loss:
            case.loss, case.losses = run.grade, case.losses + 1

    def _runs(
        self, cases: Sequence[NewCase], version: Callable[[NewCase], Skill | None]
    ) -> list[tuple[NewCase, Rollout]]:
        # Under a label of their own: a rollout that picked a case must not also score it.
        jobs = [Job(version(each) or self.context.skill, each.case, "sifting") for each in cases]
        return list(zip(cases, self.runner.run(jobs), strict=True))


def _sound(cases: Sequence[NewCase]) -> list[NewCase]:
    return [each for each in cases if not each.flaw and not each.loss]


def _failed_unaided(case: NewCase) -> bool:
    return bool(case.without_skill and case.without_skill.grade.failed)


def _flaw_behind(run: Rollout) -> CaseFlaw | None:
    """If the run was lost, and the case is to blame."""
    if not (loss := run.grade.loss):
        return None
    is_in_a_check = (cause := run.grade.unmet[0]).startswith(_OF_A_CHECK)
    if loss == "environment":
        return CaseFlaw(NOT_INSTALLED, cause, is_in_a_check)
    return CaseFlaw(UNRUNNABLE, cause, is_in_a_check) if loss == "setup" or is_in_a_check else None
