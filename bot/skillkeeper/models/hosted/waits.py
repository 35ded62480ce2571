"""How long a provider asks us to wait, in each of the ways that providers say it."""

import re
import time
from collections.abc import Mapping

from skillkeeper.retry_after import retry_after

_NUMBER = r"\d{1,15}(?:\.\d+)?"
_SECONDS = {"ms": 0.001, "milli": 0.001, "h": 3600, "m": 60, "s": 1}
_AMOUNT = rf"({_NUMBER}) ?({'|'.join(_SECONDS)})(?:(?:sec|ec)(?:ond)?s?|in(?:ute)?s?|ours?)?(?![a-z])"
_VALUE = r"""\\*["']?: ?\\*["']?"""  # OpenRouter quotes its provider's JSON inside its own.
_DURATIONS = [
    re.compile(rf"{opening}(?P<duration>(?:{_AMOUNT} ?)+)", re.IGNORECASE)
    for opening in (r"(?:try again|retry) (?:in|after) ", f"retryDelay{_VALUE}")
]
_FIELD = re.compile(rf"retry[-_]after(?:_seconds)?{_VALUE}({_NUMBER})", re.IGNORECASE)
_RESET = re.compile(rf"x-ratelimit-reset{_VALUE}(\d{{10}})(\d{{3}})?(?!\d)", re.IGNORECASE)


def wait_asked(headers: Mapping[str, str], text: str) -> float | None:
    """The longest, where there are several: Gemini rounds one of its two down."""
    waits = [retry_after(headers), *map(float, _FIELD.findall(text))]
    for found in (match for pattern in _DURATIONS for match in pattern.finditer(text)):
        amounts = re.findall(_AMOUNT, found["duration"].lower())
        waits.append(sum(float(number) * _SECONDS[unit] for number, unit in amounts))
    if headers.get("x-ratelimit-remaining") == "0":
        text += f" x-ratelimit-reset: {headers.get('x-ratelimit-reset')}"
    # OpenRouter names a time, in milliseconds. One that is past says nothing.
    resets = (float(f"{seconds}.{rest}") - time.time() for seconds, rest in _RESET.findall(text))
    waits += [wait for wait in resets if wait > 0]
    return max((wait for wait in waits if wait is not None), default=None)
