"""Where a failed run stopped being useful."""

from collections.abc import Sequence
from statistics import fmean

from skillkeeper.errors import ReplyError
from skillkeeper.evolvers.excerpts import clues_to, fitted
from skillkeeper.models.client import Models
from skillkeeper.models.embeddings import Embedder
from skillkeeper.models.structured import Sentences
from skillkeeper.models.unusable import is_unusable
from skillkeeper.records import Record
from skillkeeper.rollouts.trajectory import Rollout, Step
from skillkeeper.skills.cases import Case
from skillkeeper.skills.skill import Skill
from skillkeeper.state.proposal import Deviation
from skillkeeper.templates import prompt, shortened

EXECUTION = {"ok": 1.0, "empty": 0.5, "error": 0.0, "invalid": 0.0}
# A call that works scores 0.4 before any progress or novelty, so below this a step failed or repeated one.
LOW_SCORE = 0.45
SKILL_CHARACTERS = 24_000
RUN_CHARACTERS = 40_000


def step_scores(steps: Sequence[Step], target: str, embedder: Embedder) -> list[float]:
    """V = 0.4 Exec + 0.3 Prog + 0.3 Div, for each tool step."""
    if not steps:
        return []
    vectors = embedder.embed(
        [target, *(step.observation for step in steps), *(step.action for step in steps)]
    )
    relevance, actions = vectors[1 : len(steps) + 1] @ vectors[0], vectors[len(steps) + 1 :]
    scores = []
    for t, step in enumerate(steps):
        progress = max(0.0, relevance[t] - max(relevance[:t], default=0.0))
        diversity = 1 - max(actions[:t] @ actions[t], default=0.0)
        scores.append(float(0.4 * EXECUTION[step.status] + 0.3 * progress + 0.3 * diversity))
    return scores


def lasting_trough(scores: Sequence[float]) -> int | None:
    """The lowest step, if better steps came before it and the run never recovered after it."""
    if not scores:
        return None
    lowest = scores.index(min(scores))
    before, after = scores[:lowest], scores[lowest + 1 :]
    return lowest if before and after and max(after) < min(LOW_SCORE, fmean(before)) else None


class Location(Record):
    reason: Sentences
    step: int
    cure: Sentences = ""


class Located(Deviation):
    cure: str = ""
    """What should have been done, if the failure itself shows it."""


def locate(
    models: Models, skill: Skill, case: Case, failed: Rollout, ask_model: bool, trough_first: bool = False
) -> Located:
    """A trough tends to come after the mistake, so by default it does not choose the step."""
    steps = failed.trajectory.steps
    if len(steps) <= 1:
        return Located(step=0, found_by="start")
    scores = scores_of(case, failed, models.embedder) if trough_first else ()
    if trough_first and (trough := lasting_trough(scores)) is not None:
        return Located(step=trough, found_by="trough", scores=scores)
    if ask_model:
        try:
            named = _asked(models, skill, case, failed)
            return Located(step=named.step - 1, found_by="model", scores=scores, cure=named.cure.strip())
        except ReplyError as error:
            if not is_unusable(error):
                raise
    errors = [number for number, step in enumerate(steps) if not EXECUTION[step.status]]
    return Located(
        step=errors[0] if errors else 0, found_by="first error" if errors else "start", scores=scores
    )


def scores_of(case: Case, failed: Rollout, embedder: Embedder) -> tuple[float, ...]:
    target = case.expected_output or " ".join(case.expected_values) or case.prompt
    return tuple(round(score, 3) for score in step_scores(failed.trajectory.tool_steps, target, embedder))


def named_by_model(models: Models, skill: Skill, case: Case, failed: Rollout) -> int:
    return _asked(models, skill, case, failed).step - 1


def _asked(models: Models, skill: Skill, case: Case, failed: Rollout) -> Location:
    steps = failed.trajectory.steps

    def names_a_step(location: Location) -> None:
        if not 1 <= location.step <= len(steps):
            raise ValueError(f"`step` must be from 1 to {len(steps)}")

    asked = prompt(
        "evolvers/pivot/prompts/locate",
        instructions=shortened(skill.document.text, SKILL_CHARACTERS),
        case=case,
        failed=failed,
        steps=fitted(skill, [(steps, clues_to(failed))], RUN_CHARACTERS)[0],
    )
    return models.ask("writer", asked, Location, check=names_a_step)
