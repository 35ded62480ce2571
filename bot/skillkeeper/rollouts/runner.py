"""Rolling out cases: fresh workspace, agent, grade, cache."""

import threading
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from skillkeeper.cache import Cache
from skillkeeper.config import Config, Role
from skillkeeper.environments.environment import BARE, Environment
from skillkeeper.errors import OutsideError, ReplyError
from skillkeeper.models.client import Models
from skillkeeper.parallel import in_parallel
from skillkeeper.processes.sandbox import probe_sandbox
from skillkeeper.records import digest
from skillkeeper.rollouts.agent import Agent
from skillkeeper.rollouts.cli_agent import CliAgent
from skillkeeper.rollouts.graders import grade
from skillkeeper.rollouts.job import Job
from skillkeeper.rollouts.outside_agent import OutsideAgent
from skillkeeper.rollouts.routing import Router
from skillkeeper.rollouts.toolbox import Toolbox
from skillkeeper.rollouts.tools import TOOLS
from skillkeeper.rollouts.trajectory import Grade, Rollout, Trajectory
from skillkeeper.rollouts.workspace import fresh_workspace
from skillkeeper.skills.cases import Case, runs_commands, uses
from skillkeeper.skills.skill import Skill

# Raise this when the agent's prompt, its tools or grading change what a rollout means.
ROLLOUT_VERSION = 3

Player = Agent | CliAgent | OutsideAgent | Router


class Runner:
    def __init__(
        self,
        config: Config,
        models: Models,
        root: Path,
        on_rollout: Callable[[], None],
        environment: Callable[[], Environment] = Environment,
    ) -> None:
        """`environment` gives that of the skill in hand. Every version of the skill is run in it."""
        self._environment = environment
        self._config = config
        self._models = models
        self._on_rollout = on_rollout
        self._cache = Cache("rollouts")
        self.is_outside = config.agent.command is not None
        self.rollouts = 0
        self._counting = threading.Lock()
        self._made: set[str] = set()
        self.concurrency = config.models.concurrency
        self.toolbox = Toolbox(config.agent, root)
        self._student = self._student_in(root)
        self._probe_cli = cache(self._student.probe) if isinstance(self._student, CliAgent) else None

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
        with self._counting:
            self.rollouts += len(jobs)
        return in_parallel(self._as_student, jobs, self.concurrency)

    def first_pass(self, skill: Skill, cases: Sequence[Case], label: str = "") -> list[Rollout]:
        """One rollout a case. When none of them can be scored, nothing later could be either."""
        rollouts = self.run([Job(skill, case, label) for case in cases])
        if rollouts and all(rollout.grade.score is None for rollout in rollouts):
            raise OutsideError("No case could be scored.", rollouts[0].grade.unmet[0])
        return rollouts

    def run_as(self, agent: Player, job: Job, agent_key: object = None) -> Rollout:
        """Cached when `agent_key` says all there is to say about the agent."""
        key = self._cache_key(job, agent_key)
        if agent_key and (stored := self._cache.get(key)):
            self._models.budget.note_replay()
            return Rollout.model_validate_json(stored)
        rollout = self._roll_out(agent, job)
        self._made.add(job.sample)
        self._keep(job, agent_key, rollout)
        return rollout

    def has_made(self, job: Job) -> bool:
        """In this run. One from the cache may date from before a model or a tool changed under its name."""
        return job.sample in self._made

    def adopt(self, job: Job, paid_for: Job, rollout: Rollout) -> None:
        """Lets a rollout that a measurement paid for serve for another job."""
        agent_key = self._key_of(self._player_for(job.case))
        self._keep(job, agent_key, rollout)
        if agent_key and self.has_made(paid_for):
            self._made.add(job.sample)

    def _keep(self, job: Job, agent_key: object, rollout: Rollout) -> None:
        # Running out of time tells more about the moment than about the skill.
        if agent_key and rollout.grade.score is not None and rollout.trajectory.ending != "timeout":
            self._cache.put(self._cache_key(job, agent_key), rollout.model_dump_json().encode())

    def _cache_key(self, job: Job, agent_key: object) -> str:
        models = [self._config.models.of(role) for role in self._roles([job.case]) if role == "judge"]
        environment = self._environment_for(job.case)
        around = (environment.key, environment.surroundings)
        return digest(
            ROLLOUT_VERSION, agent_key, models, job.skill.digest, job.case.digest, job.repeat, around
        )

    def _environment_for(self, case: Case) -> Environment:
        return BARE if case.is_query else self._environment()

    def _player_for(self, case: Case) -> Player:
        return Router(self._models) if case.is_query else self._student

    def _student_in(self, root: Path) -> Player:
        if self.is_outside:
            return OutsideAgent(self._config.agent, root)
        if self._config.student_is_cli:
            return CliAgent(self._models, self._config.agent, root)
        return Agent(self._models, "student", self._config.agent.max_steps, self.toolbox)

    def _as_student(self, job: Job) -> Rollout:
        student = self._player_for(job.case)
        rollout = self.run_as(student, job, self._key_of(student))
        self._on_rollout()
        return rollout

    def _key_of(self, student: Player) -> object:
        if isinstance(student, OutsideAgent):
            return None  # the owner's code can change without our knowing
        spec = self._config.models.of("student")
        tools = (self._models.student_cli().version,) if spec.cli else self.toolbox.key
        return (spec, self._config.agent.max_steps, *tools)

    def _roll_out(self, agent: Player, job: Job) -> Rollout:
        try:
            with fresh_workspace(job.skill, job.case, self._environment_for(job.case)) as sandbox:
                trajectory = agent.run(job.skill, job.case, sandbox, job.sample)
                return Rollout(trajectory=trajectory, grade=grade(self._models, job, trajectory, sandbox))
        except ReplyError as error:
            lost = Trajectory(steps=(), ending="outage")
            return Rollout(trajectory=lost, grade=Grade.lost_to(error))

    def _roles(self, cases: Sequence[Case]) -> list[Role]:
        student: list[Role] = (
            ["student"] if any(case.is_query or not self.is_outside for case in cases) else []
        )
        return [*student, "judge"] if uses(cases, "judged") else student
