"""The search: many cheap steps on training cases, which end in the one candidate worth confirming."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import Protocol

from skillkeeper.errors import BudgetError, OutsideError
from skillkeeper.evolve.pool import CERTAIN, DAMAGES, REAL, Pool, Version
from skillkeeper.records import digest
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.trajectory import Grade, Rollout
from skillkeeper.skills.cases import Case, TrainingSet
from skillkeeper.skills.edits import apply_edits
from skillkeeper.skills.skill import Skill
from skillkeeper.state.steps import SearchStep

BATCH = 8
FAILURES_WANTED = 4
"""With fewer, it is cheaper to look for more than to write."""
MOST_TARGETS = 8
FEWEST_TRIED = 3
"""An edit is written only if there is room to try it on this many of its targets."""
TRIES = 6
"""Edits for one case, and edits in a row that are dropped, before the search gives up."""
MOST_STEPS = 24
ENOUGH_CASES = 64
"""An edited version is run on no more of a large training set. The confirmation looks further."""
LOSSES = 2
FIRST_WRITING = 2.0
"""What an edit is taken to cost, in rollouts, until one has been written."""
LIKELY, CLEARED = 0.3, 0.02
"""Doubts. A case that has failed on a version is run again until it is cleared or certain."""

Runs = Sequence[tuple[Case, Rollout]]


class Student(Protocol):
    def run(self, jobs: Sequence[Job]) -> list[Rollout]: ...

    def is_deterministic(self, cases: Sequence[Case]) -> bool: ...


Writer = Callable[[Skill, Runs, Sequence[SearchStep]], SearchStep]
"""Given a version, its runs and the steps so far, it takes the next step."""


@dataclass(frozen=True)
class Searched:
    steps: tuple[SearchStep, ...]
    runs: Runs
    """Of the skill as it was, one for each case that was scored."""
    gains: Sequence[tuple[Case, float]]
    """Cases that the kept steps improved, each step's in turn, with the score that they reached."""
    lost: Sequence[Grade]
    """One for each case that had to be given up, as its runs could not be scored."""
    varies: bool
    is_cut_short: bool
    """There was more to do than the budget allowed."""
    refusal: BudgetError | None = None
    """What a cap refused, if it came to that."""

    @property
    def failures(self) -> int:
        return sum(rollout.grade.failed for _, rollout in self.runs)

    @property
    def edits_tried(self) -> int:
        return sum(bool(step.tried) for step in self.steps)

    @property
    def kept(self) -> list[SearchStep]:
        return [step for step in self.steps if step.kept]


def search(
    start: Skill,
    training: TrainingSet,
    student: Student,
    write: Writer,
    spare: Callable[[], float],
    tries_edits: bool = True,
) -> Searched:
    """`spare` says how many more rollouts can be paid for, with the confirmation's set aside."""
    state, writing = _Search(start, training, student), FIRST_WRITING
    try:
        while state.dropped_in_a_row < TRIES and len(state.steps) < MOST_STEPS:
            best, room = state.pool.best, spare()
            failures, doubtful = state.real_failures(best), state.doubtful(best)
            needed = writing + min(len(failures), FEWEST_TRIED)
            is_last_chance = room < needed + FEWEST_TRIED
            if failures and room >= needed and (is_last_chance or _is_enough(best, failures, doubtful)):
                step = write(best.skill, state.evidence(best, failures), state.settled_steps())
                writing = max(room - spare(), 0)
                if not tries_edits and not step.ending:
                    steps = (*state.settled_steps(), step.settled(kept=True, tried=0, fixed=0))
                    return replace(state.result(is_cut_short=False), steps=steps)
                state.take(step, best, failures, spare())
            elif batch := doubtful[: _batch_size(room, needed)]:
                state.roll_out(best, batch)
            else:
                return state.result(is_cut_short=bool(failures) or not state.has_run_every_case)
    except BudgetError as refusal:
        return replace(state.result(is_cut_short=True), refusal=refusal)
    return state.result(is_cut_short=False)


def _batch_size(room: float, needed_to_write: float) -> int:
    """It leaves room for an edit, unless there is none for one in any case."""
    return int(max(min(BATCH, room - needed_to_write if room > needed_to_write + 1 else room), 0))


def _is_enough(version: Version, failures: Sequence[Case], doubtful: Sequence[Case]) -> bool:
    """Several failures share one edit. A lone one must be beyond luck, with no others likely."""
    others = (version.doubts[case.id] for case in doubtful if case not in failures)
    is_certain = any(version.doubts[case.id] >= CERTAIN for case in failures)
    return len(failures) >= FAILURES_WANTED or (is_certain and max(others, default=0) < LIKELY)


class _Search:
    def __init__(self, start: Skill, training: TrainingSet, student: Student) -> None:
        self._cases = sorted(training.cases, key=lambda case: digest(case.id))
        self._student = student
        self.pool = Pool(start, self._cases, student.is_deterministic(self._cases))
        self.steps: list[tuple[SearchStep, Version | None]] = []
        self._tries: Counter[str] = Counter()
        self._losses: Counter[tuple[Version, str]] = Counter()
        self._lost: dict[str, Grade] = {}

    def real_failures(self, version: Version) -> list[Case]:
        failing = (
            case
            for case in self._open(version)
            if version.doubts[case.id] > REAL and version.latest[case.id].grade.failed
        )
        return sorted(failing, key=lambda case: self._tries[case.id])[:MOST_TARGETS]

    def doubtful(self, version: Version) -> list[Case]:
        """The cases that another run could tell something about, the likeliest to fail first."""

        def is_doubtful(case: Case) -> bool:
            if version.parent and len(version.latest) >= ENOUGH_CASES and case.id not in version.latest:
                return False
            has_failed = min(version.scores[case.id], default=1) < 1
            return (CLEARED if has_failed else DAMAGES) <= version.doubts[case.id] < CERTAIN

        return list(filter(is_doubtful, self._open(version)))

    def evidence(self, version: Version, failures: Sequence[Case]) -> Runs:
        passing = (case for case in self._cases if min(version.scores[case.id], default=0) == 1)
        return [(case, version.latest[case.id]) for case in (*failures, *passing)]

    def roll_out(self, version: Version, cases: Sequence[Case]) -> None:
        repeats = (len(version.scores[case.id]) + self._losses[version, case.id] for case in cases)
        jobs = [
            Job(version.skill, case, f"again {n}" if n else "")
            for case, n in zip(cases, repeats, strict=True)
        ]
        for case, rollout in zip(cases, self._student.run(jobs), strict=True):
            if (score := rollout.grade.score) is not None:
                self.pool.note(version, case, rollout, score)
            elif rollout.grade.is_suspect and version.parent and version.parent.scores[case.id]:
                self.pool.note(version, case, rollout, 0)  # it finished before the edit
            else:
                self._losses[version, case.id] += 1
                if self._losses[version, case.id] == LOSSES:
                    self._lost[case.id] = rollout.grade

    def take(self, step: SearchStep, parent: Version, targets: Sequence[Case], room: float) -> None:
        """Tries the step's edit on the failures that it was written for."""
        skill = parent.skill if step.ending else apply_edits(parent.skill, step.edits)
        is_new = all(skill.digest != each.skill.digest for each in self.pool.versions)
        version = self.pool.add(skill, parent, targets) if is_new else None
        self.steps.append((step, version))
        # A writer that has nothing new to offer will not have it next time. One that erred may do better.
        has_erred = step.ending in ("failed_checks", "unusable_reply")
        self._tries.update(
            {case.id: 1 if version else TRIES // 2 if has_erred else TRIES for case in targets}
        )
        if not version or not (tried := targets[: max(int(min(room, BATCH)), 0)]):
            return
        for _ in range(LOSSES):
            self.roll_out(version, tried)
            if version.latest:
                return
        raise OutsideError("No run of the edited skill could be scored.", self._lost[tried[0].id].unmet[0])

    @property
    def has_run_every_case(self) -> bool:
        return len({*self.pool.best.latest, *self._lost}) == len(self._cases)

    @property
    def dropped_in_a_row(self) -> int:
        kept = self.pool.best.lineage
        return next((n for n, (_, each) in enumerate(reversed(self.steps)) if each in kept), len(self.steps))

    def settled_steps(self) -> list[SearchStep]:
        """With what is known so far of how each did."""
        kept = self.pool.best.lineage
        return [
            step.settled(version in kept, *(_tally(version) if version else (0, 0)))
            for step, version in self.steps
        ]

    def result(self, is_cut_short: bool) -> Searched:
        start = self.pool.versions[0]
        runs = [(case, start.latest[case.id]) for case in self._cases if case.id in start.latest]
        in_turn = filter(None, chain.from_iterable(zip_longest(*(e.gains for e in self.pool.best.lineage))))
        gains = list({case.id: (case, score) for case, score in in_turn}.values())
        steps, lost = tuple(self.settled_steps()), list(self._lost.values())
        return Searched(steps, runs, gains, lost, self.pool.varies, is_cut_short)

    def _open(self, version: Version) -> list[Case]:
        cases = (c for c in self._cases if self._tries[c.id] < TRIES and self._losses[version, c.id] < LOSSES)
        return sorted(cases, key=lambda case: -version.doubts[case.id])


def _tally(version: Version) -> tuple[int, int]:
    """How many of its targets it was tried on, and how many of those it then passed."""
    tried = [case for case in version.targets if version.scores[case.id]]
    return len(tried), sum(1 in version.scores[case.id] and version.doubts[case.id] < REAL for case in tried)
