"""The ways to choose a step that are compared. Each may decline, leaving the choice to the next."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random

from deviation_trials import Trial, skill_of
from skillkeeper.evolvers.pivot.deviation import LOW_SCORE, lasting_trough, locate, named_by_model, scores_of
from skillkeeper.models.client import Models
from skillkeeper.skills.cases import Case
from skillkeeper.templates import shortened

Method = Callable[[Models, Trial], int | None]


def trough_start(scores: Sequence[float]) -> int | None:
    """The lowest step is usually a repeat. The run went wrong where the low scores began."""
    start = lasting_trough(scores)
    while start and scores[start - 1] < LOW_SCORE:
        start -= 1
    return start


def lowest_score(models: Models, trial: Trial) -> int:
    scores = scores_of(trial.case, trial.failed, models.embedder)
    return scores.index(min(scores))


def trough(models: Models, trial: Trial) -> int | None:
    return lasting_trough(scores_of(trial.case, trial.failed, models.embedder))


def start_of_trough(models: Models, trial: Trial) -> int | None:
    return trough_start(scores_of(trial.case, trial.failed, models.embedder))


def _unanswered(trial: Trial) -> Case:
    """A labelled run's answer is the right calls, which would give the label away."""
    return replace(trial.case, expected_output="")


def model(models: Models, trial: Trial) -> int:
    return named_by_model(models, trial.skill, _unanswered(trial), trial.failed)


def model_shown_less(models: Models, trial: Trial) -> int:
    run = trial.failed.trajectory
    steps = tuple(
        step.model_copy(update={"observation": shortened(step.observation, 600)}) for step in run.steps
    )
    failed = trial.failed.model_copy(update={"trajectory": run.model_copy(update={"steps": steps})})
    return model(models, replace(trial, skill=skill_of("(not shown)"), failed=failed))


def product(ask_model: bool) -> Method:
    return lambda models, trial: locate(models, trial.skill, _unanswered(trial), trial.failed, ask_model).step


def either(first: Method, second: Method) -> Method:
    return lambda *given: step if (step := first(*given)) is not None else second(*given)


def start(models: Models, trial: Trial) -> int:
    return 0


WITHOUT_A_MODEL: dict[str, Method] = {
    "from scratch": start,
    "random": lambda _, trial: Random(trial.case.id).randrange(len(trial.failed.trajectory.steps)),
    "last step": lambda _, trial: len(trial.failed.trajectory.steps) - 1,
    "lowest score": lowest_score,
    "trough, else scratch": either(trough, start),
    "trough's start, else scratch": either(start_of_trough, start),
    "first error, else scratch (`locator = false`)": product(ask_model=False),
}
WITH_A_MODEL: dict[str, Method] = {
    "trough, else model": either(trough, model),
    "trough's start, else model": either(start_of_trough, model),
    "model alone (the default)": product(ask_model=True),
}
ABLATION: dict[str, Method] = {"model, no skill, results cut to 600": model_shown_less}
