"""One schedule: a step of a story under seeded faults, then a clean run, then the checks."""

import random
import shutil
import threading
import uuid
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from skillkeeper.publish.lock import LOCK_REF
from skillkeeper.state.rounds import Round
from support import github_faults as spoil
from support.github_faults import Fault
from support.github_project import Project, path_of

from .runs import KILLED, Run
from .story import Story, Work, breaches

# The lease must outlast a write on a busy machine. The last run is alone, so any lock is a dead run's.
LEASE_S, LAST_LEASE_S = 5.0, 0.2
MEETING_S = 1.0
# About how many a step makes.
REQUESTS, API_REQUESTS, WRITES = 45, 15, 5

ANYWHERE = {
    "5xx": (spoil.bad_gateway, spoil.unavailable),
    "lost response": (
        spoil.landing_then(spoil.hang_up),
        spoil.landing_then(spoil.bad_gateway),
        spoil.cut_short,
    ),
}
API_ONLY = {
    "rate limit": (
        spoil.primary_limit(0),
        spoil.primary_limit(0, 429),
        spoil.secondary_limit(1),
        spoil.secondary_limit(),
    ),
    "passing 422": (spoil.unresolved_node,),
}


@dataclass(frozen=True)
class Plan:
    seed: str
    runs: int
    kills: bool

    @classmethod
    def drawn(cls, seed: str) -> "Plan":
        draw = random.Random(f"plan {seed}")
        return cls(seed, runs=2 if draw.random() < 0.35 else 1, kills=draw.random() < 0.55)


@dataclass
class Outcome:
    seed: str
    step: str
    breaches: list[str] = field(default_factory=list)
    seen: Counter[str] = field(default_factory=Counter)


class Player:
    def __init__(self, story: Story, without: str | None = None) -> None:
        self._story, self._project, self._without = story, story.project, without
        self._paths: set[str] = set()

    def play(self, step: str, plan: Plan) -> Outcome:
        outcome, work, draw = Outcome(plan.seed, step), getattr(self._story, step)(), random.Random(plan.seed)
        records = [(*work.records, _own_record(self._project)) for _ in range(plan.runs)]
        self._paths |= {path_of(record) for each in records for record in each}
        runs = [Run(self._project, self._project.results(*each), draw.choice((1, 2, 3))) for each in records]
        faults = _arm(runs, plan, draw)
        self._together(runs, work, LEASE_S)
        outcome.seen.update(name for name, fault in faults if fault.struck)
        outcome.seen["two runs at once"] += plan.runs > 1
        outcome.seen["later pages read"] += sum(
            request.query.get("page", "1") != "1" for run in runs for request in run.proxy.requests
        )
        last = Run(self._project, self._still_needed(runs, records, outcome))
        self._together([last], work, LAST_LEASE_S)
        failed = [run for run in (*runs, last) if run.status not in (0, KILLED)]
        outcome.breaches += [f"gave up: status {run.status}, {run.said[-400:].strip()}" for run in failed]
        outcome.breaches += breaches(self._story, self._paths)
        if runs[-1].status == 0 and not plan.kills and last.proxy.writes:
            outcome.breaches.append("unfinished: a run that succeeded left work for the next")
        return outcome

    def _together(self, runs: list[Run], work: Work, lease_s: float) -> None:
        for run in runs:
            if work.interloper:
                _interpose(run, f"refs/heads/{self._project.branch}", work)
            run.fork(lease_s, self._without)
        for run in runs:
            run.start()
        for run in runs:
            run.wait()

    def _still_needed(self, runs: list[Run], records: list[tuple], outcome: Outcome) -> Path | None:
        """Only a run that died before it posted anything gets its results again."""
        folder, files = self._project.new_folder(), self._project.state_files()
        for run, its in zip(runs, records, strict=True):
            if {path_of(record) for record in its} <= files:
                outcome.seen["killed, and its folder was not needed"] += run.status == KILLED
            elif run.status != 0 and not any(map(_posts, run.proxy.writes)):
                shutil.copytree(run.results, folder / run.results.name)
        return folder if folder.exists() else None


def _own_record(project: Project) -> Round:
    """A ledger record that only one run has, so that two runs race for the state branch."""
    name = uuid.uuid4().hex
    return Round(id=name, setup=project.setup(name, skill_id="other"), number=1, skill_digest=name)


def _arm(runs: list[Run], plan: Plan, draw: random.Random) -> list[tuple[str, Fault]]:
    armed, meeting = [], threading.Barrier(len(runs))
    for run in runs:
        faults = [_kill(run, draw)] if plan.kills and run is runs[0] else []
        faults += [_fault(draw) for _ in range(draw.randint(1, 3))]
        run.proxy.faults += [fault for _, fault in faults]
        run.proxy.faults.append(Fault(spoil.preceded_by(lambda: _meet(meeting)), _creates))
        armed += faults
    return armed


def _meet(meeting: threading.Barrier) -> None:
    """Holds a run's first creation for the other's, so that both have looked before either writes."""
    with suppress(threading.BrokenBarrierError):
        meeting.wait(MEETING_S)


def _posts(request) -> bool:
    """With signed commits, the state branch is itself pushed through the API."""
    return request.is_api and "/git/" not in request.path


def _creates(request) -> bool:
    return request.is_api and request.method == "POST"


def _kill(run: Run, draw: random.Random) -> tuple[str, Fault]:
    effect = draw.choice((run.kill, spoil.landing_then(run.kill)))
    return "SIGKILL", _somewhere(effect, draw)


def _fault(draw: random.Random) -> tuple[str, Fault]:
    name = draw.choices([*ANYWHERE, *API_ONLY], weights=(3, 4, 3, 1))[0]
    if name in ANYWHERE:
        return name, _somewhere(draw.choice(ANYWHERE[name]), draw)
    if draw.random() < 0.5:
        return name, Fault(draw.choice(API_ONLY[name]), _is_api_write, draw.randrange(2))
    return name, Fault(
        draw.choice(API_ONLY[name]), lambda request: request.is_api, draw.randrange(API_REQUESTS)
    )


def _somewhere(effect, draw: random.Random) -> Fault:
    """Most requests are reads, but most of the danger is in the writes."""
    matches, among = draw.choice(
        ((lambda request: True, REQUESTS), (lambda request: request.is_write, WRITES), (_is_api_write, 2))
    )
    return Fault(effect, matches, draw.randrange(among))


def _is_api_write(request) -> bool:
    return request.is_api and request.is_write


_PERSON = threading.Lock()


def _interpose(run: Run, ref: str, work: Work) -> None:
    answer = run.proxy.answer

    def preceded(request):
        # Under the lock, the run fetches and then lists the pull requests: that is its last look.
        has_looked = request.path.endswith("/pulls") and any(
            each.pushes(LOCK_REF) for each in run.proxy.requests
        )
        if request.pushes(ref) or (has_looked and not work.comes_late):
            with _PERSON:
                work.interloper()
        return answer(request)

    run.proxy.answer = preceded
