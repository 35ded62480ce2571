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
    first: int = 1
    """The number of its first column."""

    def x(self, column: int) -> str:
        """The middle of a column."""
        return share((column - self.first + 0.5) / self.columns)

    def y(self, value: float) -> str:
        return share((self.high - value) / (self.high - self.low))

    @property
    def labelled(self) -> Sequence[int]:
        """As many columns as there is room to label, the last among them."""
        return range(self.first + self.columns - 1, self.first - 1, -ceil(self.columns / MOST_LABELS))


def share(part: float) -> str:
    """An interval can reach past the axis, and a record can hold any number."""
    return f"{100 * min(1.0, max(0.0, part)):.2f}%"


def scores_plot(story: Story) -> Plot:
    rounds = story.latest(story.rounds)
    return Plot(len(rounds), first=rounds[0].number)


def attention_plot(story: Story) -> Plot:
    rounds = story.latest(story.rounds)
    return Plot(len(rounds) + 1, LOWEST, HIGHEST, rounds[0].number)


def weights(story: Story) -> list[tuple[int, float]]:
    """The weight on experience that each round began with, then today's, which counts refusals too."""
    # A round that measures an edit again carries the attention of the round that wrote it.
    rounds = story.latest(story.rounds)
    fresh = [each for each in rounds if not each.record.replaces and is_weighed(each.record)]
    used = [(each.number, weights_of(each.record)[0]) for each in fresh]
    return [*used, (len(story.rounds) + 1, story.standing.attention)]
