"""The figures. What failed or is not done yet is counted apart, and is in no share."""

from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import mean, median

from deviation import share

from .dataset import MODEL_KINDS, Line
from .paired import paired_rows
from .records import ARMS, FIRST, MODEL_ARMS, Results

Row = dict[str, object]

RECALLS = (
    ("a, any finding", ("a",), None),
    *((kind, (kind,), FIRST) for kind in "abcd"),
    ("b and c", ("b", "c"), FIRST),
    ("b to d", MODEL_KINDS, FIRST),
)


def figures(lines: Sequence[Line], results: Results) -> dict[str, list[Row]]:
    paid = [line for line in lines if line.kind in MODEL_KINDS]
    return {
        "recall": [
            {"kind": name, "arm": arm, **_recall(arm, of_kind, within, results)}
            for name, kinds, within in RECALLS
            for arm in ARMS
            if (of_kind := [line for line in lines if line.kind in kinds and line.kind in ARMS[arm]])
        ],
        "findings": [{"arm": arm, **_findings(arm, paid, results)} for arm in MODEL_ARMS],
        "fixes": [{"arm": "audit", **_fixes("audit", paid, results)}],
        "cost": [{"arm": arm, **_cost(arm, paid, results)} for arm in MODEL_ARMS],
        "with the bank and without it": paired_rows(paid, results),
    }


def _share(hits: int, count: int) -> str | None:
    return share([True] * hits + [False] * (count - hits)) if count else None


def _missing(arm: str, lines: Sequence[Line], results: Results) -> dict[str, int]:
    runs = [results.run(arm, line) for line in lines]
    return {"failed": sum(bool(run.failure) for run in runs if run), "not run": runs.count(None)}


def _recall(arm: str, lines: Sequence[Line], within: int | None, results: Results) -> Row:
    ranks = [match.rank for line in lines if (match := results.match(arm, line))]
    found = sum(rank <= (within or rank) for rank in ranks if rank)
    missing = _missing(arm, lines, results)
    return {
        **{"found": found, "of": len(ranks), "recall": _share(found, len(ranks)), **missing},
        "not matched yet": len(lines) - len(ranks) - sum(missing.values()),
    }


def _labels(arm: str, lines: Sequence[Line], results: Results, of_fixes: bool) -> Counter[str]:
    labels = Counter[str]()
    for line in lines:
        if run := results.finished(arm, line):
            fixes = [each.fix_id for each in run.findings if each.fix]
            names, verdicts = (
                fixes if of_fixes else [e.id for e in run.findings[:FIRST]],
                results.verdicts(line),
            )
            labels.update(verdicts[name].label if name in verdicts else "not verified" for name in names)
    return labels


def _findings(arm: str, lines: Sequence[Line], results: Results) -> Row:
    labels = _labels(arm, lines, results, of_fixes=False)
    return {
        **{label: labels[label] for label in ("real", "false", "cannot tell", "not verified")},
        "share false": _share(labels["false"], labels.total() - labels["not verified"]),
        **_missing(arm, lines, results),
    }


def _fixes(arm: str, lines: Sequence[Line], results: Results) -> Row:
    labels = _labels(arm, lines, results, of_fixes=True)
    return {
        **{label: labels[label] for label in ("right", "wrong", "not verified")},
        "share right": _share(labels["right"], labels["right"] + labels["wrong"]),
    }


def _cost(arm: str, lines: Sequence[Line], results: Results) -> Row:
    runs = [run for line in lines if (run := results.finished(arm, line))]
    usd = [run.spend.usd for run in runs]
    summaries = {"median $": median, "mean $": mean, "largest $": max}
    return {
        "skills": len(runs),
        **{name: round(summary(usd), 4) if runs else None for name, summary in summaries.items()},
        "median tokens": round(median(run.spend.tokens for run in runs)) if runs else None,
        "tokens in": sum(run.spend.input_tokens for run in runs) if runs else None,
        "tokens out": sum(run.spend.output_tokens for run in runs) if runs else None,
        "read in part": sum(run.is_partial for run in runs),
        **_missing(arm, lines, results),
    }


def explanation(line: Line, results: Results) -> Iterator[str]:
    """This alone shows the maintainer's fault."""
    yield f"{line.label}: {line.fault}"
    verdicts = results.verdicts(line)
    for arm in ARMS:
        if not (run := results.run(arm, line)):
            continue
        if not (match := results.match(arm, line)):
            yield f"  {arm}: " + (f"failed: {run.failure}" if run.failure else "not matched yet")
        elif match.rank:
            yield f"  {arm}: finding {match.rank}: {run.findings[match.rank - 1].fault} ({match.reason})"
        else:
            yield f"  {arm}: missed ({match.reason})"
        for each in run.findings if arm in MODEL_ARMS else ():
            for name, bad, what in ((each.id, "false", "finding"), (each.fix_id, "wrong", "fix")):
                if name in verdicts and verdicts[name].label == bad:
                    yield f"    {bad} {what} in {each.file}: {each.fault} ({verdicts[name].reason})"
