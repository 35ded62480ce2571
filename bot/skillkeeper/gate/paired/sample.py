"""Whether there are enough held-out cases."""

from collections.abc import Mapping

from skillkeeper.gate.paired.draws import DrawResult, Terms
from skillkeeper.gate.paired.signs import cases_to_reach

MIN_CASES = 4


def missing_cases(baseline: Mapping[str, DrawResult], terms: Terms) -> int:
    """How many more cases any edit would need in order to show a gain. Costs no rollout."""
    short = MIN_CASES - len(baseline)
    if terms.deterministic:
        improvable = sum(outcome.score != 1 for outcome in baseline.values())
        short = max(short, cases_to_reach(terms.level) - improvable)
    return max(short, 0)
