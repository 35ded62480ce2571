"""From what a writer cites to an edit's provenance. An edit rests only on what its writer was shown."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from skillkeeper.skills.writing import WrittenEdit
from skillkeeper.state.proposal import SourcedEdit


@dataclass(frozen=True)
class Citable:
    """An item of a prompt, and what an edit inherits by citing it."""

    sources: tuple[str, ...] = ()
    cases: tuple[str, ...] = ()


def own_edits(edits: Sequence[WrittenEdit], failures: Mapping[int, str]) -> tuple[SourcedEdit, ...]:
    """SELF-1, SELF-2 and so on, each with the cases of the failed runs that it cites.

    Any other number is passed over: a stray one is not worth the price of a repair.
    """
    cases: dict[Any, Citable] = {number: Citable(cases=(case,)) for number, case in failures.items()}
    return tuple(
        _sourced(edit, [Citable((f"SELF-{number}",)), *(cases[key] for key in edit.cited if key in cases)])
        for number, edit in enumerate(edits, start=1)
    )


def derived_edits(edits: Sequence[WrittenEdit], shown: Mapping[Any, Citable]) -> tuple[SourcedEdit, ...]:
    """Edits written from other edits or from bank entries. Raises ValueError for a citation of neither."""
    if unknown := [key for edit in edits for key in edit.cited if key not in shown]:
        raise ValueError(f"{unknown[0]} is not the id of a source; cite only {', '.join(map(str, shown))}")
    return tuple(_sourced(edit, [shown[key] for key in edit.cited]) for edit in edits)


def _sourced(edit: WrittenEdit, cited: Sequence[Citable]) -> SourcedEdit:
    return SourcedEdit(
        edit=edit.plain(),
        why=edit.why,
        sources=tuple(dict.fromkeys(source for each in cited for source in each.sources)),
        cases=tuple(dict.fromkeys(case for each in cited for case in each.cases)),
    )
