"""Which side each case is on, from one version of a skill's evals to the next."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from skillkeeper.skills.cases import Side, question_of
from skillkeeper.skills.evals.wordings import Wording, first_sides

NEARLY_THE_SAME = 0.8
REWORDED = 0.5
"""Enough likeness for a new prompt to be taken for one that went at the same time."""
REWORDED_UNDER_ITS_ID = 0.25


@dataclass(frozen=True)
class Placed:
    wording: Wording
    side: Side
    questions: frozenset[str] = frozenset()
    """Names each prompt that the case has had."""


@dataclass(frozen=True)
class Split:
    cases: Sequence[Placed] = ()
    known: Mapping[str, Placed] = field(default_factory=dict)
    """By prompt, every case that there has been: one that comes back returns to its side."""

    @classmethod
    def first(cls, wordings: Sequence[Wording]) -> "Split":
        return cls()._with(map(Placed, wordings, first_sides(wordings)))

    def then(self, wordings: Sequence[Wording]) -> "Split":
        """The next version. Nothing depends on the order of its entries."""
        if not wordings:
            return self  # a file that did not parse for a commit or two
        if not self.known:
            return self.first(wordings)
        earlier = self.counterparts(wordings)
        origins = {each.wording.origin: each.side for each in self.known.values()}
        chosen = self._chosen_anew(wordings, earlier)
        placed: dict[str, Placed] = {}
        by_default = dict(zip((each.prompt for each in wordings), first_sides(wordings), strict=True))
        stated = {each.prompt for each in wordings if each.split}
        for each in sorted(
            wordings, key=lambda each: (each.prompt not in earlier, not each.split, each.prompt)
        ):
            if each.prompt in placed:
                continue
            before = earlier.get(each.prompt)
            if before:
                side = chosen.get(each.prompt) or before.side
            elif twin := _nearest(each, placed.values(), exactly=each.prompt in stated):
                side = twin.side
            else:
                side = (
                    each.split
                    or (each.origin is not None and origins.get(each.origin))
                    or by_default[each.prompt]
                )
            origins.setdefault(each.origin, side)
            placed[each.prompt] = Placed(each, side, before.questions if before else frozenset())
        return self._with(replace(placed[each.prompt], wording=each) for each in wordings)

    def counterparts(self, wordings: Sequence[Wording]) -> dict[str, Placed]:
        """By prompt, the case that each entry was, for those that are not new."""
        present = {each.prompt for each in wordings}
        found = {prompt: self.known[prompt] for prompt in present & self.known.keys()}
        fresh = [each for each in wordings if each.prompt not in found]
        gone = [each for each in self.cases if each.wording.prompt not in present]
        kept, pairs = list(found.values()), []
        for each in fresh if gone else ():
            twin = _nearest(each, kept)
            rival = each.likeness(twin.wording) if twin else 0
            for old in (e.wording for e in gone if not each.split or e.wording.numbers == each.numbers):
                likeness, has_id = each.likeness(old), each.id == old.id
                if likeness >= max(rival, REWORDED_UNDER_ITS_ID if has_id else REWORDED):
                    pairs.append(
                        ((each.numbers != old.numbers, -likeness, not has_id), each.prompt, old.prompt)
                    )
        taken = set()
        for (other_numbers, unlikeness, _), prompt, old_prompt in sorted(pairs):
            is_near = not other_numbers and -unlikeness >= NEARLY_THE_SAME
            if prompt not in found and (is_near or old_prompt not in taken):
                found[prompt] = self.known[old_prompt]
                taken.add(old_prompt)
        retired = [each for prompt, each in self.known.items() if prompt not in present]
        for each in (each for each in fresh if each.prompt not in found and not each.split):
            if (twin := _nearest(each, (*kept, *retired))) and twin.wording.prompt not in present:
                found[each.prompt] = twin
        return found

    def _chosen_anew(self, wordings: Sequence[Wording], earlier: Mapping[str, Placed]) -> dict[str, Side]:
        """Where the owner has given a case another `split`. The cases of its origin go with it."""
        had, has = Counter(each.wording.prompt for each in self.cases), Counter(e.prompt for e in wordings)
        said = {(each.wording.prompt, each.wording.split) for each in self.cases}
        reworded = {each.id: each for each in wordings if each.prompt not in self.known}

        def is_a_copy(each: Wording, of: Wording) -> bool:
            """The case itself may have been reworded, and have left its old prompt to the copy."""
            heir = reworded.get(of.id) if each.id != of.id else None
            is_left = heir and heir.numbers == of.numbers and heir.likeness(of) >= NEARLY_THE_SAME
            return bool(is_left) or has[each.prompt] > max(had[of.prompt], 1)

        moved = [
            each
            for each in wordings
            if each.split and (before := earlier.get(each.prompt))
            if (before.wording.prompt, each.split) not in said
            if not is_a_copy(each, before.wording)  # a copy that says so moves nothing
        ]
        origins = {each.origin: each.split for each in moved if each.origin is not None}
        along = {each.prompt: origins[each.origin] for each in wordings if each.origin in origins}
        return along | {each.prompt: each.split for each in moved}

    def _with(self, placed: Iterable[Placed]) -> "Split":
        cases = [
            replace(each, questions=each.questions | {question_of(each.wording.prompt)}) for each in placed
        ]
        return Split(cases, {**self.known, **{each.wording.prompt: each for each in cases}})


def _nearest(wording: Wording, others: Iterable[Placed], exactly: bool = False) -> Placed | None:
    """Prompts with other numbers ask other questions. `exactly` allows only other punctuation."""
    alike = (each for each in others if each.wording.numbers == wording.numbers)
    scored = [(wording.likeness(each.wording), each.side, each.wording.prompt, each) for each in alike]
    best = max(scored, key=lambda each: each[:3], default=None)
    return best[3] if best and best[0] >= (1 if exactly else NEARLY_THE_SAME) else None
