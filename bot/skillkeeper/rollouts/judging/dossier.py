"""The exhibits of one run, and which pages of them the judge has before it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice

import regex

from skillkeeper.rollouts.judging.exhibit import Exhibit
from skillkeeper.templates import quoted

MAX_IMAGES = 20
MAX_LISTED = 60
MAX_HITS = 20
HIT_CONTEXT = 120

_NOT_FOUND = "Not found. Dependencies, unopened input documents and what cannot be shown are not searched."


@dataclass(frozen=True)
class DossierSection:
    heading: str
    text: str


class Dossier:
    def __init__(self, exhibits: Iterable[Exhibit], room: int) -> None:
        self.exhibits = list(exhibits)
        self.room = room
        """The tokens that may still be shown."""
        self.replies: list[DossierSection] = []
        """To the judge's searches, and to requests that could not be met."""
        self.has_looked = False
        self._shown: dict[Exhibit, set[int]] = defaultdict(set)

    def unseen(self, exhibit: Exhibit) -> list[int]:
        return [page for page in range(len(exhibit.pages)) if page not in self._shown[exhibit]]

    def cost(self, exhibits: Iterable[Exhibit]) -> int:
        return sum(each.cost(page) for each in exhibits for page in self.unseen(each))

    def show(self, exhibit: Exhibit, pages: Sequence[int] | None = None) -> bool:
        """All of these pages, or none if they do not fit."""
        new = [page for page in self.unseen(exhibit) if pages is None or page in pages]
        cost = sum(map(exhibit.cost, new))
        if cost > self.room or (new and exhibit.image and len(self.images) >= MAX_IMAGES):
            return False
        self.room -= cost
        self._shown[exhibit].update(new)
        return True

    def fill(self, exhibits: Iterable[Exhibit]) -> None:
        """Each whole where it fits, and then the two ends of those that did not."""
        for each in [each for each in exhibits if not self.show(each)]:
            self.show(each, [0])
            self.show(each, [len(each.pages) - 1])

    def search(self, wanted: str) -> None:
        hits = [*islice(self._hits(wanted), MAX_HITS + 1)]
        text = "\n".join(hits[:MAX_HITS]) + "\nThere are more." * (len(hits) > MAX_HITS)
        self.replies.append(
            DossierSection(
                f"The search for {quoted(wanted)}",
                text or _NOT_FOUND,
            )
        )
        self.has_looked = True

    def _hits(self, wanted: str) -> Iterator[str]:
        pattern = regex.compile(regex.escape(wanted), regex.IGNORECASE)
        for each in sorted(self.exhibits, key=lambda each: (not self.unseen(each), each.is_aside)):
            if pattern.search(each.name):
                yield f"{quoted(each.name)} has it in its name."
            start = 0
            for number, page in enumerate(each.pages, start=1):
                for found in pattern.finditer(each.text, start, start + len(page) + len(wanted) - 1):
                    around = each.text[max(0, found.start() - HIT_CONTEXT) : found.end() + HIT_CONTEXT]
                    yield f"{quoted(each.name)}, page {number}: {quoted(around)}"
                start += len(page)

    @property
    def images(self) -> tuple[str, ...]:
        return tuple(each.image for each in self.exhibits if each.image and self._shown[each])

    @property
    def passages(self) -> Iterator[DossierSection]:
        pictures = 0
        for each in self.exhibits:
            if shown := self._shown[each]:
                pictures += bool(each.image)
                notes = [f"attached image {pictures}"] * bool(each.image)
                notes += [f"not all can be shown: {each.gap}"] * bool(each.gap)
                yield DossierSection(
                    each.heading + "".join(f" ({note})" for note in notes), _text(each, shown)
                )
        yield from self.replies

    @property
    def left_out(self) -> list[str]:
        rest = sorted(filter(self.unseen, self.exhibits), key=lambda each: each.is_aside)
        lines = [
            quoted(each.name) + (f" ({len(each.pages)} pages)" if len(each.pages) > 1 else "")
            for each in rest[:MAX_LISTED]
        ]
        return lines + [f"{len(rest) - MAX_LISTED} more, which `search` finds"] * (len(rest) > MAX_LISTED)


def _text(exhibit: Exhibit, shown: set[int]) -> str:
    parts = []
    for is_shown, run in groupby(range(len(exhibit.pages)), shown.__contains__):
        pages = [*run]
        left_out = f"\n[... pages {pages[0] + 1} to {pages[-1] + 1} are not shown ...]\n"
        parts.append("".join(exhibit.pages[page] for page in pages) if is_shown else left_out)
    return "".join(parts)
