"""Looks up coffee prices. It runs from an archive that also holds the table."""

import csv
import sys
import zipfile

USAGE = "usage: prices.pyz COLUMN DATE, or prices.pyz COLUMN FROM TO SUMMARY"

RECORDED = ("open", "high", "low", "close", "volume")
COLUMNS = {
    **{name: lambda day, _, name=name: day[name] for name in RECORDED},
    "range": lambda day, _: day["high"] - day["low"],
    "move": lambda day, _: day["close"] - day["open"],
    "move_pct": lambda day, _: 100 * (day["close"] / day["open"] - 1),
    "trend": lambda day, _: "bullish" if day["close"] > day["open"] else "bearish",
    "change": lambda day, before: day["close"] - before["close"],
    "change_pct": lambda day, before: 100 * (day["close"] / before["close"] - 1),
}
SUMMARIES = {
    "max": lambda values, _: round(max(values), 2),
    "min": lambda values, _: round(min(values), 2),
    "mean": lambda values, _: round(sum(values) / len(values), 1),
    "peak": lambda values, days: days[values.index(max(values))]["date"],
    "ups": lambda values, _: sum(value > 0 for value in values),
    "diff": lambda values, days: round(values[-1] - days[0]["open"], 1),
    "diff_pct": lambda values, days: round(100 * (values[-1] / days[0]["open"] - 1), 1),
}


def series(column: str, first: str, last: str) -> tuple[list, list[dict]]:
    """The column's values, and the days that they belong to."""
    with zipfile.Path(sys.argv[0], "coffee.csv").open() as table:
        rows = list(csv.reader(table))[1:]
    days = [{"date": row[0], **dict(zip(RECORDED, map(float, row[1:6]), strict=True))} for row in rows]
    wanted = [number for number, day in enumerate(days) if first <= day["date"] <= last]
    if not wanted:
        sys.exit("no prices for that date; write it as YYYY-MM-DD")
    if column.startswith("change") and len(wanted) > 1:
        wanted = wanted[1:]  # a period's first day has no day before it
    return [COLUMNS[column](days[n], days[max(n - 1, 0)]) for n in wanted], [days[n] for n in wanted]


def look_up(column: str = "", *rest: str) -> object:
    if len(rest) not in (1, 3) or (column == "trend" and len(rest) > 1):
        sys.exit(USAGE)
    for word, known in ((column, COLUMNS), *((summary, SUMMARIES) for summary in rest[2:])):
        if word not in known:
            sys.exit(f"{word} is not one of: {' '.join(known)}")
    if len(rest) == 3:
        return SUMMARIES[rest[2]](*series(column, *rest[:2]))
    (value,), _ = series(column, rest[0], rest[0])
    return value if isinstance(value, str) else round(value, 1 if column == "change_pct" else 2)


if __name__ == "__main__":
    print(str(look_up(*sys.argv[1:])).removesuffix(".0"))
