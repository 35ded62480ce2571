"""Why cases failed, for a terminal: a few in full, and the rest by name."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from skillkeeper.commands.eval.results import CaseResult, ComparedCase, Evaluation
from skillkeeper.commands.eval.transcripts import save_text

MOST_NAMED = 12
MOST_MISMATCHES = 3
MOST_LINES, MOST_CHARACTERS = 8, 400
_INDENT = " " * 16
_HEADINGS = {
    "broken": "broken by the change",
    "hurt": "worse with the skill than without it",
    "failed": "failed",
    "unscored": "not scored",
    "fixed": "fixed by the change",
}


@dataclass(frozen=True)
class Explanation:
    change: str
    case: CaseResult
    other: CaseResult | None = None

    @property
    def kind(self) -> tuple[str, ...]:
        """Cases that fail the same types of check may well fail for one reason."""
        return (self.change, self.case.loss or "", *(each.partition(" ")[0] for each in self.case.unmet))


def case_lines(result: Evaluation, most: int) -> Iterator[str]:
    every = _explanations(result)
    shown = _varied(every, most)
    for each in shown:
        yield from _explained(each)
    if len(shown) == len(every):
        return
    yield ""
    ids, rest = {each.case.id for each in shown}, defaultdict(list)
    for each in every:
        if each.case.id not in ids:
            rest[each.change].append(each.case.id)
    for change, names in rest.items():
        yield f"  {len(names)}{' more' * bool(shown)} {_HEADINGS[change]}: {named(names)}"
    whole = "\n".join(line for each in every for line in _explained(each))
    if path := save_text(f"Cases of {result.name}\n{whole}"):
        yield f"  All {len(every)} are explained in {path}"


def named(ids: Sequence[str]) -> str:
    more = len(ids) - MOST_NAMED
    return ", ".join(ids[:MOST_NAMED]) + f" and {more} others" * (more > 0)


def _explanations(result: Evaluation) -> list[Explanation]:
    """One for each case that wants one, the gravest first."""
    pairs: list[ComparedCase] = [*result.compared, *(result.baseline.compared if result.baseline else ())]
    found = [
        *(Explanation(each.change, each.current, each.other) for each in pairs if each.change in _HEADINGS),
        *(Explanation("unscored" if c.loss else "failed", c) for c in result.cases if c.score != 1),
    ]
    gravest: dict[str, Explanation] = {}
    for each in sorted(found, key=lambda each: [*_HEADINGS].index(each.change)):
        gravest.setdefault(each.case.id, each)
    return list(gravest.values())


def _varied(every: Sequence[Explanation], most: int) -> list[Explanation]:
    """The first of each kind, then the second of each, and so on."""
    seen, turns = Counter[tuple[str, ...]](), []
    for place, each in enumerate(every):
        turns.append((seen[each.kind], place))
        seen[each.kind] += 1
    return [every[place] for place in sorted(place for _, place in sorted(turns)[:most])]


def _explained(each: Explanation) -> Iterator[str]:
    case, other = each.case, each.other
    yield ""
    side = "training" if case.split == "train" else "held-out"
    yield f"  Case {case.id} ({side}): {_HEADINGS[each.change]}"
    yield from _field("Task", case.task)
    if not other:
        yield from _run(case)
        return
    is_baseline = each.change == "hurt"
    yield f"    {'With the skill' if is_baseline else 'Now'} it {_verdict(case)}."
    yield from _run(case)
    yield f"    {'Without the skill' if is_baseline else 'In the earlier version'} it {_verdict(other)}."
    yield from _run(other)


def _verdict(case: CaseResult) -> str:
    return "was not scored" if case.score is None else "passed" if case.score == 1 else "failed"


def _run(case: CaseResult) -> Iterator[str]:
    yield from _field("Answer", case.answer or "(none)")
    for each in case.mismatches[:MOST_MISMATCHES]:
        yield from _field("Expected", each.expected)
        yield from _field("Found", each.found)
    if (more := len(case.mismatches) - MOST_MISMATCHES) > 0:
        yield from _field("Also", f"It failed {more} more of its checks.")
    if case.unmet and not case.mismatches:
        yield from _field("Reason", "\n".join(case.unmet))
    yield f"    Transcript: {case.transcript or '(not saved, as the cache folder cannot be written)'}"


def _field(label: str, text: str) -> Iterator[str]:
    """Both ends are kept, since errors come last. Later lines are indented, so none passes for ours."""
    if len(text) > MOST_CHARACTERS:
        text = f"{text[: MOST_CHARACTERS // 2]} [...] {text[-MOST_CHARACTERS // 2 :]}"
    first, *rest = [line for line in text.splitlines() if line.strip()] or [""]
    if len(rest) >= MOST_LINES:
        rest = [*rest[:2], "[...]", *rest[4 - MOST_LINES :]]
    yield f"    {label}:".ljust(len(_INDENT)) + first
    yield from (f"{_INDENT}{line}" for line in rest)
