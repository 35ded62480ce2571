"""What maintainers wrote, as anything that proposes an edit may read it."""

from collections.abc import Sequence
from dataclasses import replace

from skillkeeper.cases.skill_drafts import SkillDrafts
from skillkeeper.skills.cases import Case
from skillkeeper.skills.evals.loading import load_cases, load_queries
from skillkeeper.skills.held_out import without_held_out
from skillkeeper.state.feedback import Feedback
from skillkeeper.state.ledger import Ledger


def for_proposers(ledger: Ledger, drafts: SkillDrafts, further: Sequence[Case] = ()) -> Ledger:
    """`further` are cases from outside the skill's own files and drafts, such as its siblings' queries."""
    return replace(ledger, feedback=screened(ledger.feedback, drafts, further))


def screened(
    events: Sequence[Feedback], drafts: SkillDrafts, further: Sequence[Case] = ()
) -> tuple[Feedback, ...]:
    if not any(event.text for event in events):
        return tuple(events)
    queries = (Case("query", each.text, (), each.side) for each in load_queries(drafts.merged))
    cases = (*load_cases(drafts.merged), *queries, *further)
    texts = without_held_out([event.text for event in events], cases, drafts.skill)
    return tuple(event.model_copy(update={"text": text}) for event, text in zip(events, texts, strict=True))
