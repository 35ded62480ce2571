"""The writes that publishing can make. Each is safe to decide again after any failure."""

from dataclasses import dataclass
from typing import Literal, Protocol
from urllib.parse import quote

from skillkeeper.errors import UsageError
from skillkeeper.forge.github import Post, PullRequest
from skillkeeper.git.commits import describe_commit
from skillkeeper.git.filters import lfs_objects
from skillkeeper.publish.dashboard import TITLE, DashboardIssue
from skillkeeper.publish.draft_status import set_draft
from skillkeeper.publish.markers import marker
from skillkeeper.publish.plan import Plan
from skillkeeper.publish.site import Site
from skillkeeper.state.store import State

SIGNING_BRANCH = "skillkeeper/signing"


@dataclass(frozen=True)
class Published:
    branch: str
    status: Literal["opened", "updated", "open", "withdrawn", "left alone", "waiting"]
    url: str | None


class Write(Protocol):
    @property
    def key(self) -> str:
        """A write is made once in a run, even if the forge is slow to show it."""

    def apply(self, site: Site) -> Published | None: ...


@dataclass(frozen=True)
class Propose:
    plan: Plan
    tip: str | None
    pull: PullRequest | None
    signed: bool

    @property
    def key(self) -> str:
        return f"propose {self.plan.branch} {self.plan.stamp}"

    def apply(self, site: Site) -> Published:
        plan, is_draft = self.plan, bool(self.plan.harms)
        if self.pull and is_draft:  # before the push, so that the new commits cannot be merged unread
            set_draft(site.forge, self.pull, True)
        if self.tip != plan.commit:
            site.remote.push_lfs_objects(lfs_objects(site.repository, plan.commits))
            site.remote.push(
                self._signed(site) if self.signed else plan.commit, f"refs/heads/{plan.branch}", self.tip
            )
        if self.pull:
            # The body comes last: until it has the new stamp, the next look makes these writes again.
            if not is_draft:
                set_draft(site.forge, self.pull, False)
            site.forge.edit_pull(self.pull.number, title=plan.title, body=plan.body)
            return Published(plan.branch, "updated", self.pull.url)
        try:
            opened = site.forge.open_pull(plan.branch, site.base, plan.title, plan.body, is_draft)
            return Published(plan.branch, "opened", opened.url)
        except UsageError as error:
            compare = f"{site.remote.address.url}/compare/{quote(site.base)}...{plan.branch}"
            raise UsageError(error.cause, f"{error.remedy} The branch is pushed: {compare}") from error

    def _signed(self, site: Site) -> str:
        """The API cannot move a branch on condition of its tip, so its commits are fetched and pushed."""
        first = describe_commit(site.repository, self.plan.commits[0])
        commit, tree = first.parent, first.parent_tree
        for each in (describe_commit(site.repository, ours) for ours in self.plan.commits):
            commit, tree = site.forge.signed_commit(commit, tree, each.files, each.message)
        ref = f"refs/heads/{SIGNING_BRANCH}"
        if left_over := site.remote.peek(ref):
            site.remote.push("", ref, left_over)
        site.forge.create_branch(SIGNING_BRANCH, commit)
        site.remote.fetch(SIGNING_BRANCH)
        site.remote.push("", ref, commit)
        return commit


@dataclass(frozen=True)
class Withdraw:
    branch: str
    pull: PullRequest
    body: str

    @property
    def key(self) -> str:
        return f"withdraw {self.pull.number}"

    def apply(self, site: Site) -> Published:
        """One request, so that our closing it can never be mistaken for a maintainer's."""
        site.forge.edit_pull(self.pull.number, state="closed", body=f"{self.body}\n{marker('withdrawn')}")
        return Published(self.branch, "withdrawn", self.pull.url)


@dataclass(frozen=True)
class WriteComment:
    number: int
    body: str
    earlier: Post | None = None

    @property
    def key(self) -> str:
        return f"say {self.number} {self.body}"

    def apply(self, site: Site) -> None:
        if self.earlier:
            site.forge.edit_comment(self.earlier.number, self.body)
        else:
            site.forge.add_comment(self.number, self.body)


@dataclass(frozen=True)
class Unsay:
    double: Post

    @property
    def key(self) -> str:
        return f"unsay {self.double.number}"

    def apply(self, site: Site) -> None:
        site.forge.delete_comment(self.double.number)


@dataclass(frozen=True)
class Unpin:
    """Only an administrator can delete an issue. Without its marker, it is never taken for the dashboard."""

    double: Post
    dashboard: Post

    @property
    def key(self) -> str:
        return f"unpin {self.double.number}"

    def apply(self, site: Site) -> None:
        site.forge.edit_issue(self.double.number, f"Duplicate of #{self.dashboard.number}", state="closed")


@dataclass(frozen=True)
class Pin:
    """Opens or updates the dashboard."""

    body: str
    earlier: Post | None
    state: State

    @property
    def key(self) -> str:
        return f"pin {self.body}" if self.earlier else "pin"

    def apply(self, site: Site) -> None:
        if self.earlier:
            site.forge.edit_issue(self.earlier.number, self.body)
        else:
            # The list of issues can be slow to show it, and the next run would then open another.
            issue = site.forge.open_issue(TITLE, self.body)
            self.state.add("Record the dashboard", DashboardIssue(number=issue.number))
