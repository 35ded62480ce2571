"""Which drafted cases are for training, and which are held out."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from skillkeeper.cases.new_case import NewCase
from skillkeeper.skills.cases import Side
from skillkeeper.state.drafts import DraftedCase

_SIDES: tuple[Side, ...] = ("held-out", "train")


def with_sides(kept: Sequence[NewCase], lacking: Mapping[Side, int], first: str) -> Iterator[DraftedCase]:
    """A need's cases go to both sides, in the proportion that is lacking. One fix's share a side.

    The need that is named `first` is divided before any other has tilted the count.
    """
    ordered = sorted(kept, key=lambda c: (c.need != first, not c.drafted.origin, c.drafted.origin or c.need))
    given: Counter[Side] = Counter()
    for _, group in groupby((each.drafted for each in ordered), lambda case: case.origin or case.id):
        side = min(_SIDES, key=lambda side: (given[side] + 0.5) / (lacking[side] + 1e-9))
        for case in group:
            given[side] += 1
            yield case.model_copy(update={"split": side})
