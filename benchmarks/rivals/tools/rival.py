"""A rival, in its own Python. It asks this process for rollouts, and tells it of each new best skill."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from skillkeeper.errors import OutsideError
from skillkeeper.processes.sandbox import SKILL_DIR
from skillkeeper.rollouts.trajectory import Rollout
from skillkeeper.skills.cases import Case, on_side

from ..loopback import Json, RefusedError, serving
from ..meter import OUT_OF_TOKENS
from ..student import MAX_STEPS, Student
from ..suite import body_of, with_body
from .stage import Stage

_THE_AGENT = f"""The text being improved is a skill, which goes in the system prompt of an agent.
Each reply of the agent is one JSON object: {{"tool": "shell", "command": "..."}} runs a command in a \
sandbox with no network, and {{"tool": "answer", "text": "..."}} ends the task. \
It has {MAX_STEPS} replies at most. Only the answer's text is graded. \
The agent sees ${{CLAUDE_SKILL_DIR}} replaced by the skill's folder, {SKILL_DIR}."""


def run_rival(stage: Stage) -> Json:
    service = _Service(stage, Student(stage.meter_url, stage.arm.concurrency, stage.folder))
    installed, job = stage.installation, stage.folder / "job.json"
    paths = os.pathsep.join(map(str, (Path(__file__).parents[2], installed.skillopt_source)))
    command = [installed.python, "-u", "-m", f"rivals.tools.{stage.arm.tool}_adapter", job]
    with serving(service.respond) as url:
        job.write_text(json.dumps(_job(stage, url)))
        # SkillOpt carries on after errors, so a rival is stopped from outside.
        status = stage.launch(command, {"PYTHONPATH": paths}, stop=lambda: stage.meter.has_refused)
    if status and not stage.meter.has_refused:
        raise stage.failure(f"It exited with status {status}")
    return service.report


def _job(stage: Stage, service_url: str) -> Json:
    def items(cases: tuple[Case, ...]) -> list[Json]:
        return [{"id": case.id, "question": case.prompt} for case in cases]

    references = (
        f"Reference ({path}), which the agent cannot see:\n{t}" for path, t in stage.references.items()
    )
    return {
        **stage.arm.model_dump(include={"task", "seed", "concurrency", "stops_after_a_round", "overrides"}),
        "skill": body_of(stage.skill),
        "train": items(on_side(stage.cases, "train")),
        "validation": items(on_side(stage.cases, "held-out")),
        "background": "\n\n".join([_THE_AGENT, *references]),
        "service_url": service_url,
        "optimiser_url": f"{stage.meter_url}/optimiser",
        "skillopt_source": str(stage.installation.skillopt_source),
    }


@dataclass
class _Service:
    stage: Stage
    student: Student

    def __post_init__(self) -> None:
        self.report: Json = {}
        self._cases = {case.id: case for case in self.stage.cases}

    def respond(self, path: str, asked: Json) -> Json:
        if path == "/report":
            self.report |= asked
            return {}
        skill = with_body(self.stage.skill, asked["skill"])
        if path == "/best":
            self.stage.best.append((self.stage.meter.clock(), skill))
            return {}
        cases = [self._cases[case_id] for case_id in asked["ids"]]
        try:
            return {"runs": list(map(described, cases, self.student.roll_out(skill, cases)))}
        except OutsideError as error:
            raise RefusedError(OUT_OF_TOKENS if self.stage.meter.has_refused else 502, error.cause) from error


def described(case: Case, rollout: Rollout) -> Json:
    """All that is known of a run: every step, whole, then the right answer and the checks that failed."""
    grade, steps = rollout.grade, rollout.trajectory.steps
    verdict = ["Correct." if grade.passed else "Wrong."]
    if not grade.passed:
        verdict += [f"The right answer is {case.expected_output}."] * bool(case.expected_output)
        verdict += [f"Not met: {'; '.join(grade.unmet)}"]
    return {
        "id": case.id,
        "question": case.prompt,
        "answer": rollout.trajectory.answer,
        "score": grade.score or 0.0,
        "steps": [{"thought": s.thought, "action": s.action, "result": s.observation} for s in steps],
        "feedback": " ".join(verdict),
    }
