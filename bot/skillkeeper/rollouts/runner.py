"""Rolling out cases: fresh workspace, agent, grade, cache."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from copy import copy
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from skillkeeper.config import Config, Role
from skillkeeper.environments.environment import BARE, Environment
from skillkeeper.errors import BudgetError, Loss, OutsideError
from skillkeeper.models.client import Models
from skillkeeper.parallel import in_parallel
from skillkeeper.processes.sandbox import probe_sandbox
from skillkeeper.progress import counting, explain
from skillkeeper.records import digest
from skillkeeper.rollouts.agent import Agent
from skillkeeper.rollouts.attempt import RolloutAgent, attempt
from skillkeeper.rollouts.cli_agent import CliAgent
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.outside_agent import OutsideAgent
from skillkeeper.rollouts.routing import Router
from skillkeeper.rollouts.store import RolloutStore
from skillkeeper.rollouts.toolbox import Toolbox
from skillkeeper.rollouts.tools import TOOLS
from skillkeeper.rollouts.trajectory import Rollout, Trajectory
from skillkeeper.skills.cases import Case, runs_commands, uses
from skillkeeper.skills.skill import Skill

# Raise this when the agent's prompt, its tools or grading change what a rollout means.
ROLLOUT_VERSION = 6

RETRIES: dict[Loss, int] = {
    "outage": 1,
    "empty": 1,
    "refused": 1,
    "cut_off": 1,
    "crash": 1,
    "timeout": 1,
    "machine": 2,
}
"""The others would only come again."""
RETRY_REASONS: dict[Loss, str] = {
    "outage": "could not reach a model",
    "empty": "gave no answer",
    "refused": "was refused by the model",
    "cut_off": "had its reply cut off",
    "crash": "crashed",
    "timeout": "ran out of time",
    "machine": "met a fault of this machine",
}
_LED_TO_BY_REPLIES = ("empty", "refused", "cut_off", "too_long")


class Runner:
    def __init__(
        self,
        config: Config,
        models: Models,
        root: Path,
        environment: Callable[[], Environment] = Environment,
    ) -> None:
        """`environment` gives that of the skill in hand. Every version of the skill is run in it."""
        self._environment = environment
        self._config = config
        self._models = models
        self._seen: Callable[[Job, Rollout], object] = lambda job, rollout: None
        self._store = RolloutStore(replies_are_cached=not config.student_is_cli)
        self._started = datetime.now(UTC)
        self._is_fresh = False
        self._root = root
        is_unconfined = config.agent.command or config.agent.mcp
        self._places = models.unconfined_rollouts if is_unconfined else models.sandboxed_rollouts
        """Limits the rollouts that are open at once, over all skills."""
        self._alone = threading.Lock()
        """Those that met a full disk try again one at a time, since one of them may be what fills it."""
        self.is_outside = config.agent.command is not None
        self.rollouts = 0
        self._counting = threading.Lock()
        self._made: set[str] = set()
        self.concurrency = config.models.concurrency
        self.toolbox = Toolbox(config.agent, root)
        self._student = self._student_in(root)
        self._probe_cli = cache(self._student.probe) if isinstance(self._student, CliAgent) else None

    def for_skill(
        self,
        environment: Callable[[], Environment],
        *,
        models: Models | None = None,
        fresh: bool = False,
        seen: Callable[[Job, Rollout], object] = lambda job, rollout: None,
    ) -> "Runner":
        """One skill's own runner and count of rollouts. Several can work at once, within the same limits.

        With `fresh`, nothing from an earlier run is used. `seen` is told of each of the student's rollouts.
        """
        own = copy(self)
        own._environment, own._is_fresh, own._seen = environment, fresh, seen
        own._models, own.rollouts = models or self._models, 0
        own._student = own._student_in(self._root)
        return own

    @contextmanager
    def recording(self) -> Iterator[list[tuple[Job, Rollout]]]:
        """The student's rollouts within the block."""
        made: list[tuple[Job, Rollout]] = []
        outer = self._seen

        def seen(job: Job, rollout: Rollout) -> None:
            made.append((job, rollout))
            outer(job, rollout)

        self._seen = seen
        try:
            yield made
        finally:
            self._seen = outer

    @property
    def lacking(self) -> tuple[str, ...]:
        """What the skill in hand needs, and its sandbox does not have."""
        return tuple(dict.fromkeys(each.name for each in self._environment().lacking))

    def is_deterministic(self, cases: Sequence[Case]) -> bool:
        return "student" in self._roles(cases) and self._config.models.of("student").temperature == 0

    def probe(self, cases: Sequence[Case], *further_roles: Role) -> None:
        """Everything that these cases need works, or this raises before anything is spent."""
        if isinstance(self._student, Agent) or runs_commands(cases) or "teacher" in further_roles:
            probe_sandbox()
            self.toolbox.probe()
        if self._probe_cli:
            self._probe_cli()
        if not all(case.is_query for case in cases):
            self._environment()
        self._models.probe(*self._roles(cases), *further_roles)

    def restorable(self, trajectory: Trajectory) -> int:
        """How many of the student's first steps the teacher can take again. A CLI has further tools."""
        if self.is_outside:
            return 0
        foreign = (number for number, step in enumerate(trajectory.tool_steps) if step.tool not in TOOLS)
        return next(foreign, len(trajectory.steps)) if self._config.student_is_cli else len(trajectory.steps)

    def run(self, jobs: Sequence[Job]) -> list[Rollout]:
        self._models.budget.count_rollouts(len(jobs))
        with self._counting:
            self.rollouts += len(jobs)
        with counting("", len(jobs), "run") as count:
            return in_parallel(count.each(self._as_student), jobs, self.concurrency)

    def first_pass(self, skill: Skill, cases: Sequence[Case], label: str = "") -> list[Rollout]:
        """One rollout a case. When none of them can be scored, nothing later could be either."""
        rollouts = self.run([Job(skill, case, label) for case in cases])
        if rollouts and all(rollout.outcome == "lost" for rollout in rollouts):
            raise OutsideError("No case could be scored.", rollouts[0].grade.unmet[0])
        return rollouts

    def run_as(
        self,
        agent: RolloutAgent,
        job: Job,
        agent_key: object = None,
        amend: Callable[[Rollout], Rollout] = lambda rollout: rollout,
    ) -> Rollout:
        """For a teacher, whose run is of use only if it passes.

        Cached when `agent_key` says all there is to say about the agent. `amend` comes before that.
        """
        self._models.budget.count_rollouts(1)
        return self._counted(agent, replace(job, pass_or_fail=True), agent_key, amend)

    def _counted(
        self,
        agent: RolloutAgent,
        job: Job,
        agent_key: object,
        amend: Callable[[Rollout], Rollout] = lambda each: each,
    ) -> Rollout:
        key = self._cache_key(job, agent_key)
        stored = self._store.get(key) if agent_key else None
        if stored and not (self._is_fresh and self.is_from_the_cache(stored)):
            self._models.budget.note_replay()
            return stored
        rollout = amend(self._roll_out(agent, job, key))
        if not self.is_from_the_cache(rollout):
            self._made.add(job.sample)
        if agent_key:
            self._store.put(key, rollout)
        return rollout

    def is_from_the_cache(self, rollout: Rollout) -> bool:
        """Whether it, or a reply in it, was made before this run."""
        return rollout.made_at < self._started

    def has_made(self, job: Job) -> bool:
        """In this run. One from the cache may date from before a model or a tool changed under its name."""
        return job.sample in self._made

    def _cache_key(self, job: Job, agent_key: object) -> str:
        models = [self._config.models.of(role) for role in self._roles([job.case]) if role == "judge"]
        environment = self._environment_for(job)
        around = (environment.key, environment.surroundings)
        return digest(
            ROLLOUT_VERSION, agent_key, models, job.skill.digest, job.case.digest, job.repeat, around
        )

    def _environment_for(self, job: Job) -> Environment:
        if job.case.is_query:
            return BARE
        return self._environment().without_the_skill if job.skill.is_no_skill else self._environment()

    def _player_for(self, case: Case) -> RolloutAgent:
        return Router(self._models) if case.is_query else self._student

    def _student_in(self, root: Path) -> RolloutAgent:
        if self.is_outside:
            return OutsideAgent(self._config.agent, root)
        if self._config.student_is_cli:
            return CliAgent(self._models, self._config.agent, root)
        return Agent(self._models, "student", self._config.agent.max_steps, self.toolbox)

    def _as_student(self, job: Job) -> Rollout:
        student = self._player_for(job.case)
        rollout = self._counted(student, job, self._key_of(student))
        self._seen(job, rollout)
        return rollout

    def _key_of(self, student: RolloutAgent) -> object:
        if isinstance(student, OutsideAgent):
            return None  # the owner's code can change without our knowing
        spec = self._config.models.of("student")
        tools = (self._models.student_cli().version,) if spec.cli else self.toolbox.key
        return (spec, self._config.agent.max_steps, *tools)

    def _roll_out(self, agent: RolloutAgent, job: Job, key: str) -> Rollout:
        """Tries again after a loss that may pass."""
        environment = self._environment_for(job)
        asks_a_model = isinstance(agent, Agent | Router)
        take = self._store.new_take(key) if self._is_fresh else self._store.take(key)
        tries, loss, stumbled = 0, None, False
        while True:
            with self._places, self._alone if loss == "machine" else nullcontext():
                self._models.budget.stop.check()
                rollout = attempt(self._models, agent, replace(job, take=take), environment)
            if not (loss := rollout.grade.loss):
                return rollout.model_copy(update={"stumbled": stumbled})
            tries, stumbled = tries + 1, stumbled or rollout.grade.is_suspect
            # A model has been asked again already, at the step where it gave nothing.
            is_last = tries > RETRIES.get(loss, 0) or (loss == "empty" and asks_a_model)
            # Otherwise the replies so far are sound, and the next try gets them free.
            if loss == "machine" or (is_last and loss in _LED_TO_BY_REPLIES):
                take = self._store.new_take(key)
            if is_last:
                return rollout
            try:
                self._models.budget.count_rollouts(1)
            except BudgetError:
                return rollout
            explain(f"running a case of {job.skill.name} again, as its last run {RETRY_REASONS[loss]}")

    def _roles(self, cases: Sequence[Case]) -> list[Role]:
        student: list[Role] = (
            ["student"] if any(case.is_query or not self.is_outside for case in cases) else []
        )
        return [*student, "judge"] if uses(cases, "judged") else student
