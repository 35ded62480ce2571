"""What stands on the forge for each skill that has had a proposal. Nothing here writes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta

from skillkeeper.forge.github import Post, PullRequest
from skillkeeper.git.commits import has_human_commits
from skillkeeper.publish.branch_names import branch_of
from skillkeeper.publish.markers import marked
from skillkeeper.publish.messages import proposal_in
from skillkeeper.publish.plan import cases_branch_of
from skillkeeper.publish.site import Site
from skillkeeper.records import digest
from skillkeeper.state.ledger import Ledger
from skillkeeper.state.store import SkillId, State, Stored, now

WATCHED_AFTER_CLOSING = timedelta(days=30)


class Submission(Stored):
    """Made before a skill's first pull request. Hundreds of skills can have fixes that wait for room, and
    asking the forge about each would use up a token's requests."""

    skill_id: SkillId

    @property
    def folder(self) -> str:
        return f"submissions/{self.skill_id}"


@dataclass(frozen=True)
class Thread:
    pull: PullRequest
    comments: tuple[Post, ...] = ()
    remarks: tuple[Post, ...] = ()
    """From maintainers' reviews."""
    on_head: tuple[str, ...] = ()
    """What a finished pull request's last commit says it holds. Its body may be of another version."""

    @property
    def rounds(self) -> tuple[str, ...]:
        """The ids of its fixes and rounds, or of its drafts."""
        return self.on_head or tuple((marked(self.pull.body, "rounds") or "").partition(":")[0].split())

    @property
    def posts(self) -> dict[str, Post]:
        """By key. Reviews and their comments can share a number, but not an anchor."""
        remarks = {
            f"review:{post.number}.{digest(post.url.rpartition('#')[2])[:4]}": post for post in self.remarks
        }
        return {f"comment:{post.number}": post for post in self.comments} | remarks

    @property
    def was_withdrawn(self) -> bool:
        """Closed by us, which says nothing of what maintainers think."""
        return marked(self.pull.body, "withdrawn") is not None


@dataclass(frozen=True)
class Sighting:
    skill_id: str
    branch: str
    shortening: bool
    tip: str | None
    threads: tuple[Thread, ...]
    is_held: bool
    """A person has pushed to the branch."""

    @property
    def of_cases(self) -> bool:
        """It offers drafted cases, and no edit."""
        return self.branch == cases_branch_of(self.skill_id)

    @property
    def open(self) -> Thread | None:
        return next((thread for thread in self.threads if thread.pull.state == "open"), None)


def look(site: Site, state: State, skill_ids: list[str]) -> Iterator[Sighting]:
    offered, submitted = set(state.folders("offers")), set(state.folders("submissions"))
    for skill_id in skill_ids:
        ledger = Ledger.of(skill_id, state)
        branches = {branch_of(skill_id, each.setup.shortening) for each in ledger.accepted}
        if ledger.fixes.ever_proposed:
            branches.add(branch_of(skill_id, False))
        for branch in sorted(branches) + [cases_branch_of(skill_id)] * (skill_id in offered):
            shortening = branch == branch_of(skill_id, True)
            tip = site.remote.tip(branch)
            may_have_pulls = tip or ledger.accepted or skill_id in offered or skill_id in submitted
            listed = site.forge.pulls_from(branch) if may_have_pulls else []
            pulls = [pull for pull in listed if site.forge.could_be_ours(pull.author)]
            # The commits of a finished pull request are kept with it, so its branch is free again.
            is_free = bool(pulls) and pulls[-1].state != "open" and pulls[-1].head == tip
            is_held = bool(tip and not is_free and has_human_commits(site.repository, tip, site.base_tip))
            yield Sighting(
                skill_id,
                branch,
                shortening,
                tip,
                tuple(_thread(site, pull, ledger) for pull in pulls),
                is_held,
            )


def _thread(site: Site, pull: PullRequest, ledger: Ledger) -> Thread:
    thread = Thread(pull, on_head=() if pull.state == "open" else proposal_in(_message_of(site, pull.head)))
    is_settled = thread.was_withdrawn or any(
        each in ledger.fates or each in ledger.fixes.fates or each in ledger.decided_drafts
        for each in thread.rounds
    )
    if pull.state != "open" and is_settled and now() - pull.updated > WATCHED_AFTER_CLOSING:
        return thread
    comments, remarks = site.forge.comments(pull.number), site.forge.review_remarks(pull.number)
    return replace(thread, comments=tuple(comments), remarks=tuple(remarks))


def _message_of(site: Site, commit: str) -> str:
    if found := commit and site.repository.commit_of(commit):
        return site.repository.git("cat-file", "commit", found).decode(errors="replace")
    return commit and site.forge.commit_message(commit)
