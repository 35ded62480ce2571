"""A moment as people type it. Git's own reading is not used, since it takes any typo for some date."""

import re
import time
from datetime import UTC, datetime

import click

DAY_S = 86_400
_UNITS_S = {
    "minute": 60,
    "hour": 3600,
    "day": DAY_S,
    "week": 7 * DAY_S,
    "month": 30 * DAY_S,
    "year": 365 * DAY_S,
}
_AGO = re.compile(rf"(\d{{1,9}})[ .]*({'|'.join(_UNITS_S)})s?(?:[ .]+ago)?")


def moment(given: str) -> float:
    """Seconds since 1970. A date starts at midnight UTC, as the dates that `log` prints do."""
    text, now = given.strip().lower(), time.time()
    if text in (days := ("today", "yesterday")):
        return now - now % DAY_S - days.index(text) * DAY_S
    if ago := _AGO.fullmatch(text):
        return now - int(ago[1]) * _UNITS_S[ago[2]]
    try:
        date = datetime.fromisoformat(text.upper())
    except ValueError:
        forms = '2026-03-01, yesterday or "2 weeks ago"'
        raise click.BadParameter(f"{given!r} is not a date. Write {forms}.") from None
    return date.replace(tzinfo=date.tzinfo or UTC).timestamp()
