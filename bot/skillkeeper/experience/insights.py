"""From events to patterns and skill insights, and from those to domain insights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from skillkeeper.experience.bounds import bounded
from skillkeeper.models.client import Models
from skillkeeper.models.structured import Sentences
from skillkeeper.records import Record, digest
from skillkeeper.state.bank import DistilledUpdate, Entry, Level, Origin, Summary
from skillkeeper.templates import prompt

# A fixed list, so that skills mined in different runs still meet in one domain.
Domain = Literal[
    "agent workflow",
    "coding",
    "data",
    "design",
    "documents",
    "marketing",
    "operations",
    "research",
    "security",
    "testing",
    "writing",
    "other",
]
MAX_SHOWN = 120
MAX_PATTERNS, MAX_DOMAIN_INSIGHTS = 12, 5


class DraftEntry(Record):
    guidance: Sentences
    applies_when: Sentences
    symptom: Sentences = ""
    look_for: Sentences = ""
    supports: list[int] = Field(json_schema_extra={"minItems": 1})


class SkillDraft(Record):
    domain: Domain
    patterns: list[DraftEntry]
    insights: list[DraftEntry]


class DomainDraft(Record):
    insights: list[DraftEntry]


@dataclass(frozen=True)
class _Support:
    id: str
    origins: tuple[Origin, ...]
    warning: bool


def evidence_of_skill(updates: Sequence[DistilledUpdate]) -> str:
    return digest(sorted((update.diff, update.reverted) for update in updates))


def evidence_of_domain(summaries: Sequence[Summary]) -> str:
    return digest(sorted(entry.id for summary in summaries for entry in summary.entries))


def summarise_skill(models: Models, updates: Sequence[DistilledUpdate]) -> Summary:
    events = [(update, event) for update in updates for event in update.events][-MAX_SHOWN:]
    asked = prompt("experience/prompts/skill_insights", skill=updates[-1].origin.skill, events=events)
    shape = bounded(SkillDraft, patterns=min(MAX_PATTERNS, len(events)), insights=int(len(events) > 1))
    draft = models.ask("writer", asked, shape)
    below = [_Support(event.id, (update.origin,), update.reverted) for update, event in events]
    patterns = list(_entries("pattern", draft.patterns, below))
    events_of = {pattern.id: pattern.supports for pattern in patterns if pattern}

    def recurs(insight: Entry) -> bool:
        return len({events_of[each] for each in insight.supports}) > 1

    insights = filter(None, _entries("skill insight", draft.insights, patterns))
    entries = (*filter(None, patterns), *filter(recurs, insights))
    return Summary(
        subject=updates[-1].skill_id,
        domain=draft.domain,
        evidence=evidence_of_skill(updates),
        entries=entries,
    )


def summarise_domain(models: Models, summaries: Sequence[Summary]) -> Summary:
    """A skill with too little history for an insight of its own is represented by its patterns."""
    shown = [(summary.subject, entry) for summary in summaries for entry in _highest(summary)][-MAX_SHOWN:]
    skill_of = {entry.id: subject for subject, entry in shown}
    asked = prompt("experience/prompts/domain_insights", domain=summaries[0].domain, shown=shown)
    shape = bounded(DomainDraft, insights=min(MAX_DOMAIN_INSIGHTS, len(shown) // 2))
    drafts = models.ask("writer", asked, shape).insights
    entries = filter(None, _entries("domain insight", drafts, [entry for _, entry in shown]))
    return Summary(
        subject=summaries[0].domain,
        domain=summaries[0].domain,
        evidence=evidence_of_domain(summaries),
        entries=tuple(entry for entry in entries if len({skill_of[each] for each in entry.supports}) > 1),
    )


def _highest(summary: Summary) -> list[Entry]:
    covered = {each for entry in summary.entries for each in entry.supports}
    return [entry for entry in summary.entries if entry.id not in covered]


def _entries(
    level: Level, drafts: Sequence[DraftEntry], below: Sequence[_Support | Entry | None]
) -> Iterator[Entry | None]:
    """None stands for a draft with no support, or one that mixes reverted changes with kept ones."""
    for draft in drafts:
        cited = [each for number, each in enumerate(below, start=1) if each and number in draft.supports]
        if len({each.warning for each in cited}) != 1:
            yield None
            continue
        supports = tuple(each.id for each in cited)
        yield Entry(
            id=digest(level, draft.guidance, supports)[:10],
            level=level,
            guidance=draft.guidance,
            applies_when=draft.applies_when,
            symptom=draft.symptom,
            look_for=draft.look_for,
            warning=cited[0].warning,
            supports=supports,
            origins=tuple(dict.fromkeys(origin for each in cited for origin in each.origins)),
        )
