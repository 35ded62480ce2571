#!/usr/bin/env python3
"""Prints the date that falls a number of days after a start date."""

import argparse
from datetime import date, timedelta

SATURDAY = 5


def add_business_days(start: date, days: int) -> date:
    step = timedelta(days=1 if days > 0 else -1)
    day = start
    for _ in range(abs(days)):
        day += step
        while day.weekday() >= SATURDAY:
            day += step
    return day


def calendar_date(text: str) -> date:
    return date.fromisoformat(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("start", type=calendar_date)
    parser.add_argument("days", type=int)
    parser.add_argument("--business", action="store_true", help="count only Monday to Friday")
    arguments = parser.parse_args()
    start, days = arguments.start, arguments.days
    try:
        print(add_business_days(start, days) if arguments.business else start + timedelta(days))
    except OverflowError:
        parser.error("the result is outside the calendar")


if __name__ == "__main__":
    main()
