"""The results of `eval`, for a terminal."""

from collections.abc import Iterator
from datetime import UTC, datetime

from skillkeeper.cli.eval_cases import case_lines, named
from skillkeeper.commands.eval.results import VERSIONS, Baseline, Evaluation, Performance
from skillkeeper.progress import counted

MOST_CAUSES = 5


def lines_of(result: Evaluation, heading: str, most_explained: int) -> Iterator[str]:
    facts = ", ".join(filter(None, _facts(result)))
    yield f"{heading}: {'. '.join(filter(None, (facts, result.note)))}"
    if result.broken:
        yield f"  broken: {named(result.broken)}"
    if fixed := [each.id for each in result.compared if each.change == "fixed"]:
        yield f"  fixed: {named(fixed)}"
    if result.baseline and result.baseline.with_skill.score is not None:
        yield from _baseline(result.baseline)
    if 0 < len(old := [case for case in result.cases if case.cached]) < len(result.cases):
        yield f"  from the cache: {named([f'{case.id} ({_age(case.made_at)})' for case in old])}"
    yield from _other_losses(result)
    if explained := list(case_lines(result, most_explained)):
        yield from (*explained, "")


def _other_losses(result: Evaluation) -> Iterator[str]:
    """Runs without a score that are no case's result. Those with one cause share a line."""
    listed = {(case.id, "current") for case in result.cases}
    causes: dict[tuple[str, str], dict[str, None]] = {}
    for each in result.lost:
        if (each.id, each.version) not in listed:
            causes.setdefault((VERSIONS[each.version], each.cause), {})[each.id] = None
    for (version, cause), ids in list(causes.items())[:MOST_CAUSES]:
        yield f"  not scored ({version}): {named(list(ids))}. {cause}"
    if len(causes) > MOST_CAUSES:
        yield f"  --json gives {len(causes) - MOST_CAUSES} more reasons for runs that were not scored."


def _facts(result: Evaluation) -> Iterator[str | None]:
    yield result.verdict
    if result.verdict == "better" and (count := len(result.broken)):
        yield f"but breaks {count} {'case' if count == 1 else 'cases'}"
    if (measured := result.measurement) and measured.interval:
        low, high = (f"{100 * bound:+.0f}" for bound in measured.interval)
        if measured.passed_after is not None:
            yield measured.passes
        yield f"score {measured.before:.0%} → {measured.after:.0%} (95% interval {low} to {high} points)"
    elif result.score is not None:
        if result.tasks:
            yield f"{result.passed} of {counted(result.tasks, 'case')} passed"
        yield f"score {result.score:.0%}"
    if result.trigger_score is not None:
        yield f"trigger queries {result.trigger_score:.0%}"
    if result.oldest:
        cached = f"{result.cached} from the cache, up to {_age(result.oldest)} old; --fresh runs them again"
        yield f"{counted(result.rollouts, 'run')} ({cached})"
    elif result.rollouts:
        yield counted(result.rollouts, "run")


def _baseline(baseline: Baseline) -> Iterator[str]:
    yield f"  with the skill:    {_performance(baseline.with_skill)}"
    yield f"  without the skill: {_performance(baseline.without_skill)}"
    hurt = f"{len(baseline.hurt)}: {named(baseline.hurt)}" if baseline.hurt else "none"
    helped = len(baseline.helped) or "none"
    yield f"  of {baseline.cases} cases, the skill helps in {helped} and hurts in {hurt}"


def _performance(means: Performance) -> str:
    tokens = "tokens unknown" if means.tokens is None else f"{means.tokens:,.0f} tokens a case"
    steps = "steps unknown" if means.steps is None else f"{means.steps:.1f} steps a case"
    return f"{means.passed} passed, score {means.score:.0%}, {tokens}, {steps}"


def _age(made_at: datetime) -> str:
    seconds = (datetime.now(UTC) - made_at).total_seconds()
    units = (("day", 86_400), ("hour", 3600), ("minute", 60))
    name, count = next(
        ((name, round(seconds / size)) for name, size in units if seconds >= size), ("minute", 1)
    )
    return counted(count, name)
