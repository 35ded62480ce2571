"""A round's search, in the terms that the pull request and the report share."""

from collections.abc import Sequence
from functools import reduce

from skillkeeper.progress import counted
from skillkeeper.state.attention import Attention, moved
from skillkeeper.state.rounds import Round
from skillkeeper.state.steps import SearchStep

_ENDINGS = {
    "no_recovery": "no edit: the teacher model failed too",
    "skipped": "no edit",
    "unusable_reply": "no edit: no usable reply",
    "failed_checks": "refused: it broke a rule for edits",
}


def weights_of(record: Round) -> tuple[float, float]:
    """The weight on experience before the round's first step, and after all its moves."""
    # A step that wrote nothing has no weight of its own.
    weighed = (step.attention for step in record.steps if step.attributions or step.attention.f_v)
    before = next(weighed, record.attention).before
    return before, reduce(moved, (move.feedback for move, _ in record.moves), before)


def is_weighed(record: Round) -> bool:
    return not record.steps or any(step.attributions for step in record.steps)


def summary_of(record: Round) -> str:
    if not record.steps or record.setup.shortening:
        return ""
    count, kept = len(record.steps), sum(step.kept for step in record.steps)
    return f"The search for an edit took {counted(count, 'try', 'tries')} on training cases, and kept {kept}."


def targets_of(step: SearchStep, earlier: Sequence[SearchStep]) -> str:
    """More cases are run as a search goes on, so its failures need not be those that were left."""
    new = set(step.cases).difference(*(each.cases for each in earlier))
    return counted(len(step.cases), "failure") + f" ({len(new)} new)" * bool(earlier and new)


def source_of(move: Attention) -> str:
    if not move.f_v:
        return ""
    if not move.f_s:
        return "both lessons and own failures"
    source = "lessons" if move.f_s > 0 else "own failures"
    return f"{source} (`f_S` = {move.f_s:+.2f}, `f_V` = {move.f_v:+d})"


def why_weights_stay(record: Round) -> str:
    if any(step.moves_attention for step in record.steps):
        return "no edit that drew on a lesson was tried"
    has_lessons = any(step.experience for step in record.steps)
    return "the config fixes them" if has_lessons else "no lesson from past changes was used"


def result_of(step: SearchStep) -> str:
    if step.ending:
        return _ENDINGS[step.ending]
    fate = "kept" if step.kept else "dropped"
    return f"{fate}; fixed {step.fixed} of {step.tried} tried" if step.tried else f"{fate}; not tried"
