"""One piece of evidence: the answer, the tool calls, or a file."""

from dataclasses import dataclass
from functools import cached_property

from skillkeeper.tokens import characters_within, estimate_tokens

PAGE_TOKENS = 4000
IMAGE_TOKENS = 1600
HEADING_TOKENS = 10
NO_IMAGES = "the judge's model takes no images"


@dataclass(frozen=True, eq=False)
class Exhibit:
    name: str
    heading: str
    text: str = ""
    image: str = ""
    """A `data:` URL."""
    gap: str = ""
    """What of it can never be shown, and why."""
    file: str = ""
    """The path that it comes from, if it comes from the workspace."""
    is_aside: bool = False
    """Only listed, unless a statement is about it or the judge asks for it."""
    is_appearance: bool = False
    """How a document looks, which its text does not tell."""

    @property
    def is_blank(self) -> bool:
        """Nothing of its content can be shown."""
        return self.gap == NO_IMAGES or bool(self.gap and not self.text)

    @cached_property
    def pages(self) -> tuple[str, ...]:
        pages, start = [], 0
        while start < len(self.text):
            page = self.text[start : start + 5 * PAGE_TOKENS]
            if (end := characters_within(page, PAGE_TOKENS)) < len(page):
                end = page.rfind("\n", end // 2, end) + 1 or end
            pages.append(page[:end])
            start += end
        return tuple(pages) or ("",)

    def cost(self, page: int) -> int:
        heading = 0 if page else HEADING_TOKENS + estimate_tokens(self.heading + self.gap)
        return heading + estimate_tokens(self.pages[page]) + IMAGE_TOKENS * bool(self.image)
