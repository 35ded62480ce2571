"""Score against tokens, as SVG."""

from collections.abc import Iterator, Mapping
from html import escape
from itertools import cycle

from .standings import Curve

LEFT, RIGHT, TOP, BOTTOM = 60, 540, 40, 320
# Colours that the colour-blind can tell apart, and dashes for lines that coincide.
STYLES = [
    ("#0072B2", "none"),
    ("#D55E00", "8 4"),
    ("#009E73", "2 3"),
    ("#CC79A7", "10 3 2 3"),
    ("#555", "4 6"),
]


def plot(curves: Mapping[str, Curve], budget: int, title: str) -> str:
    parts = [
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 370"',
        '  font-family="sans-serif" font-size="13">',
        '<rect width="760" height="370" fill="white"/>',
        _text(LEFT, 22, title, "start"),
        *_axes(budget),
        *_lines(curves, budget),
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
    yield _text(_x(0.5), BOTTOM + 40, "Tokens spent", "middle")


def _lines(curves: Mapping[str, Curve], budget: int) -> Iterator[str]:
    for row, ((label, curve), (colour, dashes)) in enumerate(zip(curves.items(), cycle(STYLES))):
        steps = "".join(f"H{_x(tokens / budget)}V{_y(score)}" for tokens, score in curve[1:])
        pen, y = f'fill="none" stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"', TOP + 20 * row
        yield f'<path d="M{LEFT} {_y(curve[0][1])}{steps}H{RIGHT}" {pen}/>'
        yield f'<path d="M{RIGHT + 15} {y}h30" {pen}/>'
        yield _text(RIGHT + 52, y + 4, label, "start")
