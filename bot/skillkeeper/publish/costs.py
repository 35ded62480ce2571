"""The whole cost of a pull request: all that was spent on the skill since its last proposal, for this one."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from skillkeeper.models.budget import Usage, total_of
from skillkeeper.progress import counted
from skillkeeper.publish.changes import ChangeSet
from skillkeeper.state.audits import Audit
from skillkeeper.state.drafts import Draft
from skillkeeper.state.rounds import Round

_EVER = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Cost:
    parts: Mapping[str, Usage]
    """By what each paid for. None is zero."""
    reused_drafts: Usage
    """What the cases cost that were drafted for an earlier proposal."""

    @property
    def total(self) -> Usage:
        return total_of(self.parts.values())

    def __str__(self) -> str:
        total, parts = self.total, [f"{_amount(usage)} for {what}" for what, usage in self.parts.items()]
        whole = total.model_copy(update={"replays": 0})
        sentences = (
            f"{whole} in all: {', '.join(parts[:-1])} and {parts[-1]}."
            if len(parts) > 1
            else f"{whole}, for {next(iter(self.parts))}."
            if parts
            else "nothing.",
            f"It reuses cases that were drafted for an earlier proposal, at {_amount(self.reused_drafts)}."
            * bool(self.reused_drafts.calls),
            f"Replies and runs that came from the cache ({total.replays:,}) are not counted again."
            * bool(total.replays),
        )
        return " ".join(filter(None, sentences))


def cost_of(changes: ChangeSet) -> Cost:
    """Attempts that came to nothing count, and so do drafts of which no case was kept."""
    ledger, own = changes.ledger, [each for last in changes.rounds for each in changes.history_of(last)]
    earlier = [e for e in ledger.accepted if e not in own and all(e.at < each.at for each in own)]
    since = max((e.at for e in earlier if e.setup.shortening == changes.shortening), default=_EVER)
    failed = [
        each
        for each in ledger.rounds
        if each.at > since and each.setup.shortening == changes.shortening and each.ending != "accepted"
    ]
    last_proposal = max((each.at for each in earlier), default=_EVER)
    drafts = [each for each in changes.every_draft if changes.shortening or not each.shortening]
    unfinished = (each.unfinished for each in changes.visits if each.at > last_proposal)
    stopped = [each for each in unfinished if each and each.calls]
    parts = {
        "the audit": _sum(changes.audits),
        "drafting cases": _sum(each for each in drafts if each.at > last_proposal),
        f"writing and measuring the edit{'s' * (len(changes.rounds) > 1)}": _sum(own),
        f"{counted(len(failed), 'attempt')} that gave no edit": _sum(failed),
        f"{counted(len(stopped), 'attempt')} that stopped part of the way": total_of(stopped),
    }
    reused = _sum(each for each in changes.drafts.all if each.at <= last_proposal)
    return Cost({what: usage for what, usage in parts.items() if usage.calls or usage.replays}, reused)


def _sum(records: Iterable[Audit | Draft | Round]) -> Usage:
    return total_of(each.usage for each in records)


def _amount(usage: Usage) -> str:
    """Dollars alone would understate what is unpriced, or paid for by a subscription."""
    if usage.unpriced_tokens or usage.cli_calls or not usage.usd:
        return f"{usage.tokens:,} tokens"
    return f"${usage.usd:.2f}" if usage.usd >= 0.1 else f"${usage.usd:.4f}"
