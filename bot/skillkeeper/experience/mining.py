"""Bringing the bank up to date with a history, paying only for what is new."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import TypeVar

from skillkeeper.errors import ReplyError
from skillkeeper.experience.events import UpdateWithDiff, batches, extract_events
from skillkeeper.experience.insights import (
    evidence_of_domain,
    evidence_of_skill,
    summarise_domain,
    summarise_skill,
)
from skillkeeper.experience.sources.source import UpdateSource, in_turns
from skillkeeper.history.diffs import diff_for_distilling
from skillkeeper.models.budget import Usage
from skillkeeper.models.client import Models, UnusableReplyError
from skillkeeper.parallel import in_parallel
from skillkeeper.progress import counted, counting
from skillkeeper.state.bank import Bank, DistilledUpdate, Summary
from skillkeeper.state.store import Stored, now
from skillkeeper.tokens import estimate_tokens

# For each update beyond its diff: its share of the instructions and summaries, and of the replies.
OVERHEAD_TOKENS, REPLY_TOKENS = 700, 600
MARGIN = 0.25
_DOING = {
    "events": "reading past updates",
    "skill insights": "drawing advice from each skill's updates",
    "domain insights": "drawing advice that holds for several skills",
}

JobT = TypeVar("JobT")
Kept = TypeVar("Kept", bound=Stored)


@dataclass(frozen=True)
class MiningPlan:
    sources: Sequence[UpdateSource]
    changes: Sequence[UpdateWithDiff]
    estimate: Usage
    left: int
    """Updates that the budget does not cover."""

    def __str__(self) -> str:
        skills = len({change.update.skill_id for change in self.changes})
        left = f"; the budget leaves {self.left} more for another run" if self.left else ""
        updates = counted(len(self.changes), "update")
        return f"{updates} of {counted(skills, 'skill')}, for about {self.estimate}{left}"


@dataclass
class Mined:
    updates: int = 0
    events: int = 0
    unusable_replies: int = 0
    entries: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Miner:
    models: Models
    bank: Bank
    say: Callable[[str], None]
    mined: Mined = field(default_factory=Mined)

    def plan(self, sources: Sequence[UpdateSource], limit: int | None, keep: Usage) -> MiningPlan:
        """`keep` is the part of the budget that is needed for something else."""
        changes, total = list(islice(_new_changes(sources, self.bank.updates()), limit)), Usage()
        for count, change in enumerate(changes):
            tokens = estimate_tokens(change.diff.text) + OVERHEAD_TOKENS
            with_it = total.plus(self.models.estimate("writer", tokens, REPLY_TOKENS))
            if not self.models.budget.covers(keep.plus(with_it, times=1 + MARGIN)):
                return MiningPlan(sources, changes[:count], total, len(changes) - count)
            total = with_it
        return MiningPlan(sources, changes, total, 0)

    def mine(self, plan: MiningPlan) -> Mined:
        self._note_reverts(plan.sources, self.bank.updates())
        if changes := plan.changes:
            self.say(f"learning from {plan}")
            self.models.probe("writer")
        calls = list(batches(changes, self.models.config.of("writer").name)) if changes else []
        for update in self._distil("events", lambda batch: extract_events(self.models, batch), calls):
            self.mined.updates += 1
            self.mined.events += len(update.events)
        self._distil(
            "skill insights", lambda updates: [summarise_skill(self.models, updates)], self._stale_skills()
        )
        self._distil(
            "domain insights", lambda skills: [summarise_domain(self.models, skills)], self._stale_domains()
        )
        self.mined.entries = dict(Counter(entry.level for entry in self.bank.entries()))
        return self.mined

    def _note_reverts(self, sources: Sequence[UpdateSource], known: dict[str, DistilledUpdate]) -> None:
        undone = {
            (each.skill_id, each.commit) for source in sources for each in source.updates if each.reverted
        }
        newly = [
            each
            for each in known.values()
            if not each.reverted and (each.skill_id, each.origin.commit) in undone
        ]
        self.bank.state.add(
            "Note reverts", *(each.model_copy(update={"reverted": True, "at": now()}) for each in newly)
        )

    def _distil(self, what: str, work: Callable[[JobT], Sequence[Kept]], jobs: Sequence[JobT]) -> list[Kept]:
        """What was paid for is stored even when a later call fails."""
        done: list[Kept] = []

        def attempt(job: JobT) -> None:
            try:
                done.extend(work(job))
            except ReplyError as error:
                if error.loss == "outage" and not isinstance(error, UnusableReplyError):
                    raise
                self.mined.unusable_replies += 1

        try:
            with counting(_DOING[what], len(jobs), "model call") as count:
                in_parallel(count.each(attempt), jobs, self.models.config.concurrency)
        finally:
            self.bank.state.add(f"Add {what}", *done)
        return done

    def _stale_skills(self) -> list[list[DistilledUpdate]]:
        by_skill = defaultdict(list)
        for update in sorted(self.bank.updates().values(), key=lambda update: update.diff):
            if update.events:
                by_skill[update.skill_id].append(update)
        return self._stale(by_skill, evidence_of_skill)

    def _stale_domains(self) -> list[list[Summary]]:
        by_domain = defaultdict(list)
        for _, summary in sorted(self.bank.summaries().items()):
            if summary.entries and not summary.is_of_domain:
                by_domain[summary.domain].append(summary)
        return self._stale(
            {name: skills for name, skills in by_domain.items() if len(skills) > 1}, evidence_of_domain
        )

    def _stale(
        self, groups: dict[str, list[JobT]], evidence_of: Callable[[list[JobT]], str]
    ) -> list[list[JobT]]:
        drawn_from = {subject: summary.evidence for subject, summary in self.bank.summaries().items()}
        return [group for subject, group in groups.items() if drawn_from.get(subject) != evidence_of(group)]


def _new_changes(
    sources: Iterable[UpdateSource], known: dict[str, DistilledUpdate]
) -> Iterator[UpdateWithDiff]:
    commits, diffs = {(each.skill_id, each.origin.commit) for each in known.values()}, set(known)
    for source, update in in_turns(sources):
        if (update.skill_id, update.commit) not in commits:
            diff = diff_for_distilling(source.repository, update)
            if diff.text and diff.key not in diffs:
                diffs.add(diff.key)
                yield UpdateWithDiff(update, diff, source.origin_of(update))
