"""Packages and lacks in a sentence."""

from collections import defaultdict
from collections.abc import Sequence

from skillkeeper.environments.packages import MissingDependency

MOST_NAMED = 6


def listed(names: Sequence[str], between: str = ", ") -> str:
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return between.join(names[:MOST_NAMED]) + more


def lacks_in_words(lacking: Sequence[MissingDependency]) -> str:
    by_reason = defaultdict(list)
    for each in lacking:
        by_reason[each.why].append(f"`{each.name}`")
    groups = [f"{listed(names)} ({'each' if names[1:] else 'it'} {why})" for why, names in by_reason.items()]
    return f"It has to run without {listed(groups, '; ')}."
