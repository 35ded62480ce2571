"""Score against tokens, as SVG: a dot for each arm, and a ring for the mean of its seeds."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from itertools import cycle
from statistics import mean

Points = Sequence[tuple[int, float]]

LEFT, RIGHT, TOP, BOTTOM = 60, 540, 40, 320
# Colours that the colour-blind can tell apart.
COLOURS = ["#009E73", "#0072B2", "#56B4E9", "#D55E00", "#CC79A7", "#555"]


def plot(arms: Mapping[str, Points], start: float, budget: int, title: str) -> str:
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 370"',
        '  font-family="sans-serif" font-size="13">',
        '<rect width="760" height="370" fill="white"/>',
        _text(LEFT, 22, title, "start"),
        *_axes(budget),
        f'<path d="M{LEFT} {_y(start)}H{RIGHT}" stroke="#555" stroke-dasharray="4 4"/>',
        _text(LEFT + 6, _y(start) - 6, "The starting skill", "start"),
        *_marks(arms, budget),
    ]
    return "\n".join([*parts, "</svg>\n"])


def _x(share: float) -> float:
    return round(LEFT + share * (RIGHT - LEFT), 1)


def _y(score: float) -> float:
    return round(BOTTOM - score * (BOTTOM - TOP), 1)


def _text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def _axes(budget: int) -> Iterator[str]:
    for share in (0, 0.25, 0.5, 0.75, 1):
        yield f'<path d="M{LEFT} {_y(share)}H{RIGHT}" stroke="#ddd"/>'
        yield _text(LEFT - 8, _y(share) + 4, f"{share:.0%}", "end")
        yield _text(_x(share), BOTTOM + 20, f"{share * budget / 1000:,g}k", "middle")
    yield _text(_x(0.5), BOTTOM + 40, "Tokens spent. A dot is one seed, and a ring their mean.", "middle")


def _marks(arms: Mapping[str, Points], budget: int) -> Iterator[str]:
    for row, ((label, points), colour) in enumerate(zip(arms.items(), cycle(COLOURS))):
        ring = f'r="8" fill="none" stroke="{colour}" stroke-width="3"'
        for tokens, score in points:
            yield f'<circle cx="{_x(tokens / budget)}" cy="{_y(score)}" r="3" fill="{colour}"/>'
        tokens, score = map(mean, zip(*points, strict=True))
        yield f'<circle cx="{_x(tokens / budget)}" cy="{_y(score)}" {ring}/>'
        yield f'<circle cx="{RIGHT + 45}" cy="{TOP + 24 * row}" {ring}/>'
        yield _text(RIGHT + 62, TOP + 24 * row + 4, label, "start")
