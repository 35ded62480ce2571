"""Where an arm's time went, from the meter's log alone."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from .meter import Call, tokens_in

_LONG_SILENCE_S = 0.5


def critical_path_s(calls: Sequence[Call]) -> float:
    """The longest chain of calls in which each began after the one before had ended.

    The log cannot show whether a call had to wait, so needless waiting for a call counts as dependence.
    """
    ordered = sorted(calls, key=lambda call: call.end_s)
    ends, longest = [call.end_s for call in ordered], [0.0]
    for done, call in enumerate(ordered):
        before = longest[bisect_right(ends, call.start_s, hi=done)]
        longest.append(max(longest[-1], before + call.end_s - call.start_s))
    return longest[-1]


def packed_s(calls: Sequence[Call], concurrency: int) -> float:
    """What the calls would take with every slot always full. No schedule can beat it."""
    return sum(call.end_s - call.start_s for call in calls) / concurrency


def silences(calls: Sequence[Call], wall_s: float) -> list[tuple[float, float]]:
    """The spans with no call under way."""
    spans, busy_until = [], 0.0
    for start, end in [*sorted((call.start_s, call.end_s) for call in calls), (wall_s, wall_s)]:
        if start > busy_until:
            spans.append((busy_until, start))
        busy_until = max(busy_until, end)
    return spans


def silent_s(calls: Sequence[Call], wall_s: float) -> float:
    return sum(end - start for start, end in silences(calls, wall_s))


@dataclass(frozen=True, order=True)
class Span:
    start_s: float
    end_s: float
    what: str


def timeline(calls: Sequence[Call], wall_s: float) -> list[Span]:
    idle = [Span(a, b, "no call under way") for a, b in silences(calls, wall_s) if b - a >= _LONG_SILENCE_S]
    return sorted([*idle, *_stages(calls)])


def _stages(calls: Sequence[Call]) -> Iterator[Span]:
    in_order = sorted(calls, key=lambda call: call.start_s)
    for (role, stage), run in groupby(in_order, key=lambda call: (call.role, call.stage)):
        group = list(run)
        start, end = group[0].start_s, max(call.end_s for call in group)
        at_once = packed_s(group, 1) / (end - start)
        what = f"{role}, {len(group)} calls, {at_once:.1f} at once, {tokens_in(group):,} tokens: {stage}"
        yield Span(start, end, what)
