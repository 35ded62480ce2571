"""The audit with the bank against the audit without it, on the lines that both have finished."""

from collections.abc import Callable, Sequence
from statistics import mean

from rivals.intervals import paired

from .dataset import Line
from .records import Match, Results, Run

Measure = Callable[[Run, Match], float]

MEASURES: dict[str, Measure] = {
    "recall, %": lambda run, match: 100 * bool(match.rank),
    "recall of the first finding, %": lambda run, match: 100 * (match.rank == 1),
    "findings": lambda run, match: len(run.findings),
    "reproduced": lambda run, match: sum(each.proof == "reproduced" for each in run.findings),
    "calls": lambda run, match: run.spend.calls,
    "thousand tokens": lambda run, match: run.spend.tokens / 1000,
    "cents": lambda run, match: 100 * run.spend.usd,
}


def paired_rows(lines: Sequence[Line], results: Results) -> list[dict[str, object]]:
    """Means for a skill. The interval of a difference is a 95% bootstrap over the lines."""

    def outcome(arm: str, line: Line) -> tuple[Run, Match] | None:
        run, match = results.finished(arm, line), results.match(arm, line)
        return (run, match) if run and match else None

    pairs = [(a, b) for line in lines if (a := outcome("audit", line)) and (b := outcome("no-bank", line))]
    rows = []
    for name, measure in MEASURES.items() if pairs else ():
        with_it, without = [measure(*a) for a, _ in pairs], [measure(*b) for _, b in pairs]
        gap = paired([with_it], [without])
        rows.append(
            {
                "measure": name,
                "lines": len(pairs),
                "with": round(mean(with_it), 1),
                "without": round(mean(without), 1),
                "difference": f"{gap.mean:+.1f} ({gap.low:+.1f} to {gap.high:+.1f})",
                "higher with": sum(a > b for a, b in zip(with_it, without, strict=True)),
                "higher without": sum(a < b for a, b in zip(with_it, without, strict=True)),
            }
        )
    return rows
