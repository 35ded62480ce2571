import numpy as np
import pytest

from skillkeeper.config import BudgetConfig, ModelsConfig
from skillkeeper.evolvers.pivot.deviation import RUN_CHARACTERS, locate, step_scores
from skillkeeper.models.budget import Budget
from skillkeeper.models.client import Models
from skillkeeper.rollouts.trajectory import Grade, Rollout, Step, Trajectory
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill
from support.repos import skill_md
from support.world import asked


def step(command, observation, status="ok"):
    return Step(tool="shell", arguments={"command": command}, observation=observation, status=status)


class Plane:
    """Unit vectors whose cosines can be worked by hand."""

    def embed(self, texts):
        where = {"goal": (1, 0), "near": (0.6, 0.8), "nearer": (0.8, 0.6), "far": (0, 1)}
        return np.array([where[text.removeprefix("shell: ")] for text in texts])


def test_skillpivots_score_on_worked_values():
    steps = [
        step("goal", "near"),
        step("near", "nearer"),
        step("far", "near", "empty"),
        step("far", "far", "error"),
    ]

    assert step_scores(steps, "goal", Plane()) == pytest.approx(
        [
            0.4 * 1.0 + 0.3 * 0.6 + 0.3 * 1.0,
            0.4 * 1.0 + 0.3 * (0.8 - 0.6) + 0.3 * (1 - 0.6),
            0.4 * 0.5 + 0.3 * 0.0 + 0.3 * (1 - 0.8),
            0.4 * 0.0 + 0.3 * 0.0 + 0.3 * (1 - 1.0),
        ]
    )


STUCK = step("python report.py --month March", "error: bad month", "error")
LOOP = (step("ls", "sales.csv"), step("head sales.csv", "month,revenue"), STUCK, STUCK, STUCK)


def located(server, steps, ask_model=True, trough_first=False):
    spec = {"name": "openai/writer", "api_base": server.url}
    models = Models(ModelsConfig(writer=spec), Budget(BudgetConfig()))
    skill = Skill("sales", "sales", {"SKILL.md": skill_md("sales", "Months are numbers.").encode()})
    failed = Rollout(
        trajectory=Trajectory(steps=steps, ending="loop"), grade=Grade(score=0, unmet=("equals 120",))
    )
    return locate(models, skill, Case("march", "Revenue in March?", ()), failed, ask_model, trough_first)


def test_the_model_is_asked_even_when_the_scores_show_a_trough(server):
    deviation = located(server, LOOP)

    assert (deviation.step, deviation.found_by) == (1, "model")
    assert located(server, LOOP, trough_first=True).step == 3
    [request] = asked(server, "locate")
    assert all(part in request for part in ("Months are numbers.", "Revenue in March?", "equals 120"))


def test_the_papers_trough_can_be_taken_first(server):
    deviation = located(server, LOOP, trough_first=True)
    assert (deviation.step, deviation.found_by, server.requests) == (3, "trough", [])


@pytest.mark.parametrize(
    ("steps", "ask_model", "expected"),
    [(LOOP, False, (2, "first error")), (LOOP[:2], False, (0, "start")), (LOOP[:1], True, (0, "start"))],
)
def test_locating_without_a_model(server, steps, ask_model, expected):
    deviation = located(server, steps, ask_model)

    assert (deviation.step, deviation.found_by) == expected
    assert not server.requests


@pytest.mark.parametrize("number", [0, 6])
def test_a_model_that_names_no_step_of_the_run_is_passed_over(server, number):
    server.script = lambda request: {"reason": "A guess.", "step": number}

    deviation = located(server, LOOP)

    assert (deviation.step, deviation.found_by) == (2, "first error")
    assert "must be from 1 to 5" in asked(server, "locate")[1]


def test_only_the_longest_results_are_cut_to_fit(server):
    listing = "row " * 1000 + "the unit is cents " + "row " * 1000

    located(server, (step("cat a", listing), step("cat b", "noise " * 20_000), *LOOP))

    [request] = asked(server, "locate")
    assert listing in request
    assert RUN_CHARACTERS < len(request) < RUN_CHARACTERS + 3000
