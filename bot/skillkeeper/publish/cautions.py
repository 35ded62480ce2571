"""What a reader must know before trusting an accepted round, in the same words wherever it is shown."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from skillkeeper.gate.paired.breaks import FIXED_FOR_A_BREAK
from skillkeeper.progress import counted
from skillkeeper.state.measurement import Measurement
from skillkeeper.state.rounds import Round

CASES_NAMED = 30
LIMIT = (
    f"It refuses an edit that breaks a `critical` case, or more than one for every {FIXED_FOR_A_BREAK} "
    "that do better."
)


class Caution(NamedTuple):
    text: str
    """Our own words, and numbers."""
    cases: tuple[str, ...] = ()
    """Untrusted."""

    def __str__(self) -> str:
        more = f" and {len(self.cases) - CASES_NAMED} more" * (len(self.cases) > CASES_NAMED)
        named = ", ".join(case[:200] for case in self.cases[:CASES_NAMED])
        return f"{self.text}: {named}{more}." if self.cases else f"{self.text}."


def measurements_of(record: Round) -> list[Measurement]:
    """With its own student, and with any others."""
    return list(filter(None, (record.measurement, *(each.measurement for each in record.transfers))))


def harms(rounds: Iterable[Round]) -> list[Caution]:
    """Any of these makes the pull request a draft."""
    measured = [part for each in rounds for part in measurements_of(each)]
    broken = tuple(dict.fromkeys(case for each in measured for case in each.broken))
    unsettled = tuple(dict.fromkeys(case for each in measured for case in each.unsettled))
    found = (
        Caution(f"It breaks {_cases(len(broken))} that did well before", broken),
        Caution(
            f"It may break {_cases(len(unsettled))} that failed once, with no budget left to run again",
            unsettled,
        ),
    )
    return [each for each in found if each.cases]


def harm_label(record: Round) -> str:
    """Empty if it breaks no case, and none is in doubt."""
    if any(each.broken for each in measurements_of(record)):
        return "breaks cases"
    return "may break cases" if harms([record]) else ""


def gaps(record: Round) -> Iterator[Caution]:
    """What the confirmation did not check."""
    if not (measured := record.measurement):
        return
    if measured.left_out:
        every = _cases(measured.cases + measured.left_out)
        yield Caution(f"The budget reached only {measured.cases} of {every}, so the rest were not run")
    if measured.unmeasured:
        yield Caution(
            f"The figures leave out {_cases(measured.unmeasured)} that lacked a score before or after"
        )
    if got_no_review(record):
        yield Caution("No model reviewed the edit, as the reviewer gave no usable reply")


def got_no_review(record: Round) -> bool:
    return bool(record.measurement) and not record.review and "review" not in record.setup.stages_off


def cautions(rounds: Iterable[Round]) -> list[Caution]:
    rounds = list(rounds)
    return list(dict.fromkeys([*harms(rounds), *(gap for each in rounds for gap in gaps(each))]))


def _cases(count: int) -> str:
    return counted(count, "held-out case")
