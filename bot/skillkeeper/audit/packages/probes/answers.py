"""What the probes have in common."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

_SHORTEST_WITH_A_TYPO = 5


@dataclass
class Flaw:
    """What seems wrong. It counts only when `command`, run by itself, prints `sign`."""

    rule: str
    fault: str
    word: str
    """The name or flag that is wrong."""
    command: str
    sign: str
    package: str = ""
    standard_module: str = ""
    """The module of the standard library in which the word was sought."""
    instead: str = ""
    """The word that is certainly meant."""
    is_keyword: bool = False
    moved_to: str = ""
    """The module that has the word now."""
    fixed_command: str = ""
    file: str = ""
    line: int | None = None
    """With `file`, where a script crashed."""


class Unchecked(Exception):
    """Either a sentence that says which check could not be made, or the module that it needed."""

    def __init__(self, sentence: str = "", module: str = "") -> None:
        self.sentence, self.module = sentence, module


def near_name(word: str, names: Iterable[str]) -> str:
    """The only name that is the word in other spelling, or else the only one that is a typo away."""
    others = sorted(set(names) - {word})
    near = [name for name in others if _letters(name) == _letters(word)]
    near = near or [name for name in others if _is_a_slip(_letters(word), _letters(name))]
    return near[0] if len(near) == 1 else ""


def _letters(word: str) -> str:
    return re.sub(r"(?<=[^_-])[_-]", "", word.lower()).lstrip("-")


def _is_a_slip(one: str, other: str) -> bool:
    """A letter more or less, or two swapped. Another letter often makes another word: `get`, `set`."""
    short, long = sorted((one, other), key=len)
    if long == f"{short}s":  # a plural takes or gives a list
        return False
    if len(long) < _SHORTEST_WITH_A_TYPO or re.sub(r"\D", "", one) != re.sub(r"\D", "", other):
        return False
    dropped = (long[:at] + long[at + 1 :] for at in range(1, len(long)))
    swapped = (long[:at] + long[at + 1] + long[at] + long[at + 2 :] for at in range(len(long) - 1))
    return short in (*dropped, *swapped)


def named_replacement(message: str) -> str:
    """From "use `x` instead" and the like. Advice that needs arguments or offers a choice names none."""
    name = r"[`'\"]*((?:--)?[A-Za-z_][\w.-]*\w)(?:\(\))?[`'\"]*"
    found = re.findall(
        rf"(?i)\b(?:use (?:the )?{name}(?: \w+)? instead"
        rf"|(?:renamed to|in favou?r of|replaced by) {name}(?:[.,;]?$|[.;] ))",
        message,
    )
    names = {first or second for first, second in found}
    return names.pop() if len(names) == 1 else ""
