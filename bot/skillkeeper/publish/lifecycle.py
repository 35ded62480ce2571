"""What each skill's pull request should be, given the ledger and what stands on the forge."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from skillkeeper.cases.stock import Stock
from skillkeeper.config import ForgeConfig
from skillkeeper.publish.changes import ChangeSet
from skillkeeper.publish.markdown import markdown
from skillkeeper.publish.markers import marked, marker
from skillkeeper.publish.plan import Plan, cases_plan_for, stamp_of
from skillkeeper.publish.sightings import Sighting, Thread
from skillkeeper.publish.site import Site
from skillkeeper.publish.vetting import Base
from skillkeeper.publish.writes import Propose, Say, Withdraw, Write
from skillkeeper.state.drafts import Offer
from skillkeeper.state.fixes import has_fix
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.store import State


@dataclass(frozen=True)
class Lifecycle:
    site: Site
    base: Base
    config: ForgeConfig
    state: State

    def writes_for(self, sighting: Sighting, ledger: Ledger) -> list[Write]:
        """Commands are answered only once the pull request shows their result."""
        change = self._change(sighting, ledger)
        return (
            [change]
            if change
            else [say for thread in sighting.threads for say in self._replies(sighting, thread, ledger)]
        )

    def _change(self, sighting: Sighting, ledger: Ledger) -> Write | None:
        thread, folder = sighting.open, self.base.skills.get(sighting.skill_id)
        if sighting.is_held or (thread and thread.was_withdrawn):
            return None  # a person pushed to it, or reopened it
        if ledger.is_ignored:
            return _withdrawal(sighting, "A maintainer asked for this skill to be ignored.")
        if folder is None:
            return _withdrawal(sighting, "The skill is gone, or the config leaves it out.")
        if sighting.of_cases:
            return self._of_cases(sighting, Stock.of(sighting.skill_id, folder, folder.load(), self.state))
        changes = ChangeSet.of(sighting.skill_id, folder, ledger, self.state, sighting.shortening)
        return self._of_changes(sighting, changes)

    def _of_cases(self, sighting: Sighting, stock: Stock) -> Write | None:
        offers = self.state.read(f"offers/{sighting.skill_id}", Offer)
        if not (offered := stock.only([draft for offer in offers for draft in offer.drafts])).additions:
            return _withdrawal(
                sighting, "The skill has these cases now, or they were declined or no longer fit it."
            )
        return self._proposal(sighting, cases_plan_for(self.site.repository, self.base.commit, offered))

    def _of_changes(self, sighting: Sighting, changes: ChangeSet) -> Write | None:
        thread = sighting.open
        if thread and _is_awaited(changes, thread.rounds):
            return None
        if not changes.ids:
            return _withdrawal(sighting, _why_nothing_stands(changes, thread.rounds)) if thread else None
        if thread and marked(thread.pull.body, "rounds") == stamp_of(changes, self.base.copies_of(changes)):
            return None
        return self._proposal(sighting, self.base.vetted_plan(changes))

    def _proposal(self, sighting: Sighting, plan: Plan) -> Propose | None:
        thread = sighting.open
        if thread and marked(thread.pull.body, "rounds") == plan.stamp:
            return None
        return Propose(plan, sighting.tip, thread.pull if thread else None, self.config.signed_commits)

    def _replies(self, sighting: Sighting, thread: Thread, ledger: Ledger) -> Iterator[Say]:
        due = {"stale": markdown("stale")} if sighting.is_held and thread is sighting.open else {}
        for event in (each for each in ledger.feedback if each.key in thread.posts):
            answers = [each for each in ledger.rounds if event.key in each.setup.requests]
            if answers or event.kind == "ignore":
                due[event.key] = markdown("reply", event=event, round=answers[0] if answers else None)
        ours = (
            post
            for post in thread.comments
            if marked(post.body, "reply") and self.site.forge.could_be_ours(post.author)
        )
        for key in sorted(due.keys() - {marked(post.body, "reply") for post in ours}):
            yield Say(thread.pull.number, f"{due[key]}\n\n{marker('reply', key)}")


def _is_awaited(changes: ChangeSet, proposed: Sequence[str]) -> bool:
    """Whether an open pull request holds something that has not yet been tried on the skill as it now is."""
    ledger, fixes = changes.ledger, changes.ledger.fixes
    undecided = [
        finding.fix
        for name, finding in fixes.ever_proposed.items()
        if name in proposed and name not in fixes.refused and finding.fix
    ]
    pending = ledger.pending(changes.shortening)
    is_in = bool(pending) and pending[-1].candidate_digest in (
        changes.skill.digest,
        changes.fixed.skill.digest,
    )
    if (
        undecided
        and not changes.fixed.audit
        and not is_in
        and not all(has_fix(changes.skill, fix) for fix in undecided)
    ):
        return True
    edits = {each.id for each in ledger.accepted if each.id in proposed} - {
        each.id for each in ledger.refused
    }
    # A body that has lost its marker may hold any edit.
    return bool(edits or (pending and not proposed)) and not changes.is_measured and not is_in


def _why_nothing_stands(changes: ChangeSet, proposed: Sequence[str]) -> str:
    ledger, fixes = changes.ledger, changes.ledger.fixes
    had = [finding for name, finding in fixes.ever_proposed.items() if name in proposed]
    has_edit = not had or any(each.id in proposed for each in ledger.rounds)
    if has_edit and changes.is_measured and ledger.rests_on_declined_cases(ledger.rounds[-1]):
        return "It was measured on drafted cases that a maintainer has declined."
    if not {*fixes.refused, *(each.id for each in ledger.refused)}.isdisjoint(proposed):
        return "A maintainer has declined it."
    if has_edit and changes.is_measured:
        return f"It no longer passes the gate. {ledger.rounds[-1].reason}"
    if has_edit or all(each.fix and has_fix(changes.skill, each.fix) for each in had):
        return "The skill already has this change."
    if left := [each for each in changes.fixed.unfixed if each.id in {one.id for one in had}]:
        return f"The fault is still there, but this fix no longer stands. {left[0].why_unfixed}"
    return "The latest audit no longer finds what this fixed."


def _withdrawal(sighting: Sighting, reason: str) -> Withdraw | None:
    if not (thread := sighting.open):
        return None
    return Withdraw(sighting.branch, thread.pull, markdown("withdrawn", reason=reason, body=thread.pull.body))
