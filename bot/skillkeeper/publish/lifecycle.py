"""What each skill's pull request should be, given the ledger and what stands on the forge."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from skillkeeper.cases.skill_drafts import SkillDrafts
from skillkeeper.config import ForgeConfig
from skillkeeper.errors import SkillError
from skillkeeper.publish.cautions import cautions
from skillkeeper.publish.changes import ChangeSet
from skillkeeper.publish.doubles import doubles_among
from skillkeeper.publish.markdown import markdown
from skillkeeper.publish.markers import marked, marker
from skillkeeper.publish.plan import Plan, cases_plan_for, stamp_of
from skillkeeper.publish.sightings import Sighting, Thread
from skillkeeper.publish.site import Site
from skillkeeper.publish.vetting import Base
from skillkeeper.publish.withdrawal import is_awaited, was_just_merged, why_nothing_stands
from skillkeeper.publish.writes import Propose, Unsay, Withdraw, Write, WriteComment
from skillkeeper.state.drafts import Offer
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.store import State


class NoRoomError(Exception):
    """A pull request is wanted, but as many are open as the config allows."""


@dataclass(frozen=True)
class Lifecycle:
    site: Site
    base: Base
    config: ForgeConfig
    state: State

    def harm(self, sighting: Sighting, ledger: Ledger) -> tuple[int, ...]:
        """Decides which pull requests are opened first."""
        if not sighting.of_cases and (folder := self.base.skills.get(sighting.skill_id)):
            with suppress(SkillError):
                return ChangeSet.of(sighting.skill_id, folder, ledger, self.state, sighting.shortening).harm
        return ()

    def writes_for(self, sighting: Sighting, ledger: Ledger, has_room: bool) -> list[Write]:
        """Commands are answered only once the pull request shows their result."""
        change = self._change(sighting, ledger, has_room)
        return (
            [change]
            if change
            else [say for thread in sighting.threads for say in self._replies(sighting, thread, ledger)]
        )

    def _change(self, sighting: Sighting, ledger: Ledger, has_room: bool) -> Write | None:
        thread, folder = sighting.open, self.base.skills.get(sighting.skill_id)
        if sighting.is_held or (thread and thread.was_withdrawn):
            return None  # a person pushed to it, or reopened it
        if ledger.is_ignored:
            return _withdrawal(sighting, "A maintainer asked for this skill to be ignored.")
        if folder is None:
            return _withdrawal(sighting, "The skill is gone, or the config leaves it out.")
        if sighting.of_cases:
            return self._of_cases(
                sighting, SkillDrafts.of(sighting.skill_id, folder, folder.load(), self.state), has_room
            )
        changes = ChangeSet.of(sighting.skill_id, folder, ledger, self.state, sighting.shortening)
        return self._of_changes(sighting, changes, has_room)

    def _of_cases(self, sighting: Sighting, drafts: SkillDrafts, has_room: bool) -> Write | None:
        offers = self.state.read(f"offers/{sighting.skill_id}", Offer)
        if not (offered := drafts.only([draft for offer in offers for draft in offer.drafts])).additions:
            return _withdrawal(
                sighting, "The skill has these cases now, or they were declined or no longer fit it."
            )
        if not (sighting.open or has_room):
            raise NoRoomError
        return self._proposal(sighting, cases_plan_for(self.site.repository, self.base.commit, offered))

    def _of_changes(self, sighting: Sighting, changes: ChangeSet, has_room: bool) -> Write | None:
        thread = sighting.open
        if thread and is_awaited(changes, thread.rounds):
            return None
        if not thread and was_just_merged(changes):
            return None
        if not changes.ids:
            return _withdrawal(sighting, why_nothing_stands(changes, thread.rounds)) if thread else None
        if thread and marked(thread.pull.body, "rounds") == stamp_of(changes, self.base.copies_of(changes)):
            return None
        if not (thread or has_room):
            raise NoRoomError
        return self._proposal(sighting, self.base.vetted_plan(changes))

    def _proposal(self, sighting: Sighting, plan: Plan) -> Propose | None:
        thread = sighting.open
        if thread and marked(thread.pull.body, "rounds") == plan.stamp:
            return None
        return Propose(plan, sighting.tip, thread.pull if thread else None, self.config.signed_commits)

    def _replies(self, sighting: Sighting, thread: Thread, ledger: Ledger) -> Iterator[Write]:
        due = {"stale": markdown("stale")} if sighting.is_held and thread is sighting.open else {}
        for event in (each for each in ledger.feedback if each.key in thread.posts):
            played = next((each for each in ledger.rounds if event.key in each.setup.requests), None)
            answer = ledger.fixes.answers.get(event.key)
            if played or event.kind == "ignore" or (answer and answer.is_final):
                told = " ".join(map(str, cautions([played] if played else [])))
                due[event.key] = markdown("reply", event=event, answer=answer, round=played, cautions=told)
        ours = [
            post
            for post in thread.comments
            if marked(post.body, "reply") and self.site.forge.could_be_ours(post.author)
        ]
        yield from map(Unsay, doubles_among(ours, "reply"))
        for key in sorted(due.keys() - {marked(post.body, "reply") for post in ours}):
            yield WriteComment(thread.pull.number, f"{due[key]}\n\n{marker('reply', key)}")


def _withdrawal(sighting: Sighting, reason: str) -> Withdraw | None:
    if not (thread := sighting.open):
        return None
    return Withdraw(sighting.branch, thread.pull, markdown("withdrawn", reason=reason, body=thread.pull.body))
