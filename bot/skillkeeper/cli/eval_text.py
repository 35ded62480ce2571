"""The results of `eval`, for a terminal."""

from collections.abc import Iterator
from datetime import UTC, datetime

from skillkeeper.commands.eval.results import Baseline, Evaluation, Performance

_VERSIONS = {"current": "current version", "earlier": "earlier version", "none": "without the skill"}


def lines_of(result: Evaluation, heading: str) -> Iterator[str]:
    yield f"{heading}: {', '.join(filter(None, _facts(result)))}"
    if result.broken:
        yield f"  broken: {', '.join(result.broken)}"
    if result.baseline and result.baseline.with_skill.score is not None:
        yield from _baseline(result.baseline)
    for case in result.cases:
        label = f"unscored ({case.loss})" if case.loss else "unmet"
        yield from (f"  {case.id} ({case.split}) {label}: {unmet}" for unmet in case.unmet)
    if 0 < len(old := [case for case in result.cases if case.cached]) < len(result.cases):
        yield f"  from the cache: {', '.join(f'{case.id} ({_age(case.made_at)})' for case in old)}"
    listed = {(case.id, "current") for case in result.cases}
    for lost in dict.fromkeys(each for each in result.lost if (each.id, each.version) not in listed):
        yield f"  {lost.id} ({_VERSIONS[lost.version]}) unscored ({lost.loss}): {lost.cause}"


def _facts(result: Evaluation) -> Iterator[str | None]:
    yield result.verdict
    if result.verdict == "better" and (count := len(result.broken)):
        yield f"but breaks {count} {'case' if count == 1 else 'cases'}"
    if (measured := result.measurement) and measured.interval:
        low, high = (f"{100 * bound:+.0f}" for bound in measured.interval)
        yield f"{measured.before:.0%} -> {measured.after:.0%} (95% interval {low} to {high} points)"
    elif result.score is not None:
        yield f"{result.score:.0%}"
    if result.trigger_score is not None:
        yield f"trigger queries {result.trigger_score:.0%}"
    if result.oldest:
        cached = f"{result.cached} from the cache, up to {_age(result.oldest)} old; --fresh runs them again"
        yield f"{result.rollouts} rollouts ({cached})"
    elif result.rollouts:
        yield f"{result.rollouts} rollouts"
    yield result.note


def _baseline(baseline: Baseline) -> Iterator[str]:
    yield f"  with the skill:    {_performance(baseline.with_skill)}"
    yield f"  without the skill: {_performance(baseline.without_skill)}"
    hurt = f"{len(baseline.hurt)}: {', '.join(baseline.hurt)}" if baseline.hurt else "none"
    helped = len(baseline.helped) or "none"
    yield f"  of {baseline.cases} cases, the skill helps in {helped} and hurts in {hurt}"


def _performance(means: Performance) -> str:
    tokens = "tokens unknown" if means.tokens is None else f"{means.tokens:,.0f} tokens a case"
    steps = "steps unknown" if means.steps is None else f"{means.steps:.1f} steps a case"
    return f"{means.score:.0%}, {tokens}, {steps}"


def _age(made_at: datetime) -> str:
    seconds = (datetime.now(UTC) - made_at).total_seconds()
    units = (("day", 86_400), ("hour", 3600), ("minute", 60))
    name, count = next(
        ((name, round(seconds / size)) for name, size in units if seconds >= size), ("minute", 1)
    )
    return f"{count} {name}{'s' * (count > 1)}"
