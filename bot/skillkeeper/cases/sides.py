"""Which drafted cases are for training, and which are held out."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from skillkeeper.cases.new_case import NewCase
from skillkeeper.skills.cases import Side
from skillkeeper.state.drafts import DraftedCase

_SIDES: tuple[Side, ...] = ("held-out", "train")


def with_sides(kept: Sequence[NewCase], lacking: Mapping[Side, int], first: str) -> Iterator[DraftedCase]:
    """A need's cases go to both sides, in the proportion that is lacking. One fix's share a side.

    The need that is named `first` is divided before any other has tilted the count. The cases of an earlier
    draft count on the sides that they have, and are not returned.
    """

    def place(case: NewCase) -> tuple[object, ...]:
        return case.need != first, not case.earlier, not case.drafted.origin, case.drafted.origin or case.need

    given: Counter[Side] = Counter()
    sides = {each.drafted.origin or each.drafted.id: each.drafted.split for each in kept if each.earlier}
    for each in sorted(kept, key=place):
        emptier = min(_SIDES, key=lambda side: (given[side] + 0.5) / (lacking[side] + 1e-9))
        given[side := sides.setdefault(each.drafted.origin or each.drafted.id, emptier)] += 1
        if not each.earlier:
            yield each.drafted.model_copy(update={"split": side})
