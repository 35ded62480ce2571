"""Where marks go in the charts, as percentages: a chart then fits any width, and its text keeps its size."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

from skillkeeper.publish.report.contents import Story
from skillkeeper.publish.searches import is_weighed, weights_of
from skillkeeper.state.attention import HIGHEST, LOWEST

MOST_LABELS = 8


@dataclass(frozen=True)
class Plot:
    columns: int
    low: float = 0.0
    high: float = 1.0

    def x(self, column: int) -> str:
        """The middle of a column, counted from 1."""
        return share((column - 0.5) / self.columns)

    def y(self, value: float) -> str:
        return share((self.high - value) / (self.high - self.low))

    @property
    def labelled(self) -> Sequence[int]:
        """As many columns as there is room to label, the last among them."""
        return range(self.columns, 0, -ceil(self.columns / MOST_LABELS))


def share(part: float) -> str:
    """An interval can reach past the axis, and a record can hold any number."""
    return f"{100 * min(1.0, max(0.0, part)):.2f}%"


def attention_plot(story: Story) -> Plot:
    return Plot(len(story.rounds) + 1, LOWEST, HIGHEST)


def weights(story: Story) -> list[tuple[int, float]]:
    """The weight on experience that each round began with, then today's, which counts refusals too."""
    # A round that measures an edit again carries the attention of the round that wrote it.
    fresh = [each for each in story.rounds if not each.record.replaces and is_weighed(each.record)]
    used = [(each.number, weights_of(each.record)[0]) for each in fresh]
    return [*used, (len(story.rounds) + 1, story.standing.attention)]
