"""What each skill's pull request should be, given the ledger and what stands on the forge."""

from collections.abc import Iterator
from dataclasses import dataclass

from skillkeeper.cases.stock import Stock
from skillkeeper.config import ForgeConfig
from skillkeeper.publish.markdown import markdown
from skillkeeper.publish.markers import marked, marker
from skillkeeper.publish.plan import Plan, cases_plan_for
from skillkeeper.publish.sightings import Sighting, Thread
from skillkeeper.publish.site import Site
from skillkeeper.publish.vetting import Base
from skillkeeper.publish.writes import Propose, Say, Withdraw, Write
from skillkeeper.state.drafts import Offer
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
        stock = Stock.of(sighting.skill_id, folder, folder.load(), self.state)
        return (
            self._of_cases(sighting, stock) if sighting.of_cases else self._of_edits(sighting, stock, ledger)
        )

    def _of_cases(self, sighting: Sighting, stock: Stock) -> Write | None:
        offers = self.state.read(f"offers/{sighting.skill_id}", Offer)
        if not (offered := stock.only([draft for offer in offers for draft in offer.drafts])).additions:
            return _withdrawal(
                sighting, "The skill has these cases now, or they were declined or no longer fit it."
            )
        return self._proposal(sighting, cases_plan_for(self.site.repository, self.base.commit, offered))

    def _of_edits(self, sighting: Sighting, stock: Stock, ledger: Ledger) -> Write | None:
        skill = stock.skill
        ledger = ledger.sound_for(skill)
        accepted = ledger.standing(skill.digest, sighting.shortening)
        if accepted is None:
            pending = ledger.pending(sighting.shortening)
            is_in = bool(pending) and pending[-1].candidate_digest == skill.digest
            return _withdrawal(sighting, "The skill already has this change.") if is_in else None
        if not accepted and ledger.rests_on_declined_cases(ledger.rounds[-1]):
            return _withdrawal(sighting, "It was measured on drafted cases that a maintainer has declined.")
        if not accepted and any(
            each.id in (sighting.open.rounds if sighting.open else ()) for each in ledger.refused
        ):
            return _withdrawal(sighting, "A maintainer has declined it.")
        if not accepted:
            return _withdrawal(sighting, f"It no longer passes the gate. {ledger.rounds[-1].reason}")
        return self._proposal(sighting, self.base.vetted_plan(stock, accepted))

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


def _withdrawal(sighting: Sighting, reason: str) -> Withdraw | None:
    if not (thread := sighting.open):
        return None
    return Withdraw(sighting.branch, thread.pull, markdown("withdrawn", reason=reason, body=thread.pull.body))
