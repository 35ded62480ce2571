"""An expected answer as a `regex` assertion, which forgives wording and units but not a list of guesses."""

import re

from ...loopback import Json

_DATE = r"\d{4}-\d\d-\d\d"


def assertion_for(answer: str) -> Json:
    return {"type": "regex", "value": _pattern(answer.removesuffix("%").removesuffix(" USD"))}


def _pattern(answer: str) -> str:
    if re.fullmatch(_DATE, answer):
        return rf"{answer}(?![\s\S]*{_DATE})"
    if re.fullmatch(r"-?\d+(\.\d+)?", answer):
        return _last_number(answer)
    if answer in ("bullish", "bearish"):
        return _first_of("bullish|bearish", answer)
    raise ValueError(f"no grader for the answer {answer!r}")


def _last_number(number: str) -> str:
    """Dates aside. The sign counts, unlike in ToolQA's own scorer."""
    whole, _, fraction = number.lstrip("-").partition(".")
    sign = "-?" if float(number) == 0 else "-" * number.startswith("-")
    digits = f"{int(whole):,}".replace(",", ",?")
    tail = rf"\.{fraction.rstrip('0')}0*" if fraction.strip("0") else r"(\.0+)?"
    return rf"(?<![\d.,-]){sign}{digits}{tail}(?!\d)(\D|{_DATE})*$"


def _first_of(options: str, right: str) -> str:
    return rf"(?is)^((?!\b({options})\b).)*\b{right}\b"
