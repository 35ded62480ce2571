"""The reviewer's word on new cases: which are unfair, and which only need their checks corrected."""

from collections.abc import Sequence

from skillkeeper.cases.context import DraftingContext
from skillkeeper.cases.drafted import Check
from skillkeeper.cases.new_case import NewCase
from skillkeeper.models.client import Models
from skillkeeper.models.structured import Sentences
from skillkeeper.records import Record
from skillkeeper.templates import prompt


class Objection(Record):
    case: int
    reason: Sentences
    checks: tuple[Check, ...] = ()
    """Corrected, if they alone were at fault."""


class Objections(Record):
    unfair: list[Objection]


def objections_to(
    models: Models, context: DraftingContext, cases: Sequence[NewCase]
) -> dict[NewCase, Objection]:
    if not cases:
        return {}
    asked = prompt("cases/prompts/audit", context=context, cases=cases)
    raised = models.ask("reviewer", asked, Objections).unfair
    return {cases[each.case - 1]: each for each in raised if 1 <= each.case <= len(cases)}
