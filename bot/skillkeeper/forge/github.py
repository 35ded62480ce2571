"""What Skillkeeper reads from and writes to one repository on GitHub."""

import base64
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import Any, Literal
from urllib.parse import quote

from skillkeeper.errors import UsageError
from skillkeeper.forge.credentials import Login
from skillkeeper.forge.transport import PAUSE_S, UNTOLD_WAIT_S, NotFoundError, PassingError, Transport

RECENT_ISSUES = 300
FILES_AT_ONCE = 200
_NO_DRAFTS = "draft pull requests are not supported"


@dataclass(frozen=True)
class Author:
    login: str
    is_app: bool


@dataclass(frozen=True)
class Post:
    """An issue, a comment or a review."""

    number: int
    author: Author
    body: str
    url: str
    at: datetime
    is_open: bool = True
    path: str = ""
    """The file that a review comment is on."""


@dataclass(frozen=True)
class PullRequest:
    number: int
    author: Author
    body: str
    url: str
    updated: datetime
    head: str
    state: Literal["open", "closed", "merged"]
    is_draft: bool = False
    node: str = ""
    """Its id in the GraphQL API."""


class Forge:
    def __init__(self, login: Login, slug: str) -> None:
        self._owner, name = slug.split("/")[-2:] if "/" in slug else ("", slug)
        self._api, self._path = Transport(login), f"/repos/{self._owner}/{name}"
        self._graphql = f"{login.api_url.rstrip('/').removesuffix('/v3')}/graphql"
        # A repository that was renamed answers under its new name.
        self._repository = self._api.get(self._path)
        self._owner, self._path = (
            self._repository["owner"]["login"],
            f"/repos/{self._repository['full_name']}",
        )
        self.default_branch: str = self._repository["default_branch"]
        self.has_issues: bool = self._repository.get("has_issues", True)
        self._writers: dict[str, bool] = {}

    def may_write(self, author: Author) -> bool:
        """`author_association` would not do: it calls any member of the organisation a member."""
        if author.login not in self._writers and not author.is_app:
            try:
                granted = self._api.get(
                    f"{self._path}/collaborators/{quote(author.login, safe='')}/permission"
                )
            except NotFoundError:
                granted = {}
            self._writers[author.login] = granted.get("permission") in ("admin", "write", "owner")
        return self._writers.get(author.login, False)

    def could_be_ours(self, author: Author) -> bool:
        """Our token is an app's or a maintainer's. Anyone else's marker is a forgery."""
        return author.is_app or self.may_write(author)

    def pull(self, number: int) -> PullRequest:
        return _pull(self._api.get(f"{self._path}/pulls/{number}"))

    def pulls_from(self, branch: str) -> list[PullRequest]:
        """Oldest first."""
        listed = self._api.pages(f"{self._path}/pulls", state="all", head=f"{self._owner}:{branch}")
        ours = {each["number"]: _pull(each) for each in listed if self._comes_from(each["head"], branch)}
        return [ours[number] for number in sorted(ours)]

    def comments(self, number: int) -> list[Post]:
        return [_post(each, "id") for each in self._api.pages(f"{self._path}/issues/{number}/comments")]

    def review_remarks(self, number: int) -> Iterator[Post]:
        for review in self._api.pages(path := f"{self._path}/pulls/{number}/reviews"):
            is_submitted = review["state"] != "PENDING" and review.get("submitted_at")
            if is_submitted and self.may_write(_author(review)):
                yield _post(review, "id", dated="submitted_at")
                yield from (_post(each, "id") for each in self._api.pages(f"{path}/{review['id']}/comments"))

    def issue(self, number: int) -> Post | None:
        try:
            return _post(self._api.get(f"{self._path}/issues/{number}"), "number")
        except NotFoundError:
            return None

    def recent_issues(self, state: str = "all") -> Iterator[Post]:
        listed = islice(self._api.pages(f"{self._path}/issues", state=state), RECENT_ISSUES)
        return (_post(each, "number") for each in listed if not each.get("pull_request"))

    def open_pull(self, branch: str, base: str, title: str, body: str, draft: bool = False) -> PullRequest:
        """Where the repository's plan allows no drafts, it is an ordinary pull request."""
        fields = {"head": branch, "base": base, "title": title, "body": body}
        try:
            return _pull(self._api.write("POST", f"{self._path}/pulls", **fields, draft=draft))
        except UsageError as error:
            if not (draft and _NO_DRAFTS in error.cause.lower()):
                raise
        return self.open_pull(branch, base, title, body)

    def draft_togglers(self, number: int) -> list[Author]:
        """Whoever has marked it ready for review, or converted it to a draft."""
        events = self._api.pages(f"{self._path}/issues/{number}/events")
        toggles = (each for each in events if each["event"] in ("ready_for_review", "convert_to_draft"))
        return [_author({"user": each.get("actor")}) for each in toggles]

    def set_draft(self, pull: PullRequest, is_draft: bool) -> None:
        """REST cannot do this. GraphQL gives its errors with status 200."""
        mutation = "convertPullRequestToDraft" if is_draft else "markPullRequestReadyForReview"
        query = f"mutation($id: ID!) {{ {mutation}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}"
        reply = self._api.write("POST", self._graphql, query=query, variables={"id": pull.node})
        for error in reply.get("errors") or ():
            said, kind = f"{mutation} failed: {error.get('message')}", error.get("type")
            if kind in ("FORBIDDEN", "INSUFFICIENT_SCOPES", "UNPROCESSABLE") or _NO_DRAFTS in said.lower():
                raise UsageError(said, "Change the pull request's draft status by hand.")
            raise PassingError(said, UNTOLD_WAIT_S if kind == "RATE_LIMITED" else PAUSE_S)

    def commit_message(self, commit: str) -> str:
        """The forge keeps a finished pull request's commits after its branch has gone."""
        try:
            found = self._api.get(f"{self._path}/git/commits/{commit}")
        except NotFoundError:
            return ""
        return str(found.get("commit", found)["message"])  # Gitea nests it

    def edit_pull(self, number: int, **fields: str) -> None:
        self._api.write("PATCH", f"{self._path}/pulls/{number}", **fields)

    def add_comment(self, number: int, body: str) -> None:
        self._api.write("POST", f"{self._path}/issues/{number}/comments", body=body)

    def edit_comment(self, comment: int, body: str) -> None:
        self._api.write("PATCH", f"{self._path}/issues/comments/{comment}", body=body)

    def delete_comment(self, comment: int) -> None:
        with suppress(NotFoundError):
            self._api.write("DELETE", f"{self._path}/issues/comments/{comment}")

    def open_issue(self, title: str, body: str) -> Post:
        return _post(self._api.write("POST", f"{self._path}/issues", title=title, body=body), "number")

    def edit_issue(self, number: int, body: str, **fields: str) -> None:
        self._api.write("PATCH", f"{self._path}/issues/{number}", body=body, **fields)

    def signed_commit(
        self, parent: str, base_tree: str, files: Mapping[str, tuple[int, bytes]], message: str
    ) -> tuple[str, str]:
        """The commit and its tree. GitHub signs a commit that an app makes with no author or committer."""
        entries = [
            {"path": path, "mode": f"{mode:o}", "type": "blob", "sha": self._blob(content)}
            for path, (mode, content) in files.items()
        ]
        tree = self._api.write("POST", f"{self._path}/git/trees", base_tree=base_tree, tree=entries)["sha"]
        return self._api.write(
            "POST", f"{self._path}/git/commits", message=message, tree=tree, parents=[parent]
        )["sha"], tree

    def add_to_branch(self, branch: str, tip: str | None, files: Mapping[str, bytes], message: str) -> str:
        """A signed commit of text files. It is no fast-forward, and fails, if the branch has left `tip`."""
        tree = tip and self._api.get(f"{self._path}/git/commits/{tip}")["tree"]["sha"]
        # With their text inline, hundreds of files take one request of the 500 that an hour allows.
        entries = (
            {"path": path, "mode": "100644", "type": "blob", "content": content.decode(errors="replace")}
            for path, content in files.items()
        )
        while batch := list(islice(entries, FILES_AT_ONCE)):
            base = {"base_tree": tree} if tree else {}
            tree = self._api.write("POST", f"{self._path}/git/trees", **base, tree=batch)["sha"]
        fields = {"message": message, "tree": tree, "parents": [tip] if tip else []}
        commit: str = self._api.write("POST", f"{self._path}/git/commits", **fields)["sha"]
        if tip:
            self._api.write("PATCH", f"{self._path}/git/refs/heads/{branch}", sha=commit, force=False)
        else:
            self.create_branch(branch, commit)
        return commit

    def create_branch(self, branch: str, commit: str) -> None:
        self._api.write("POST", f"{self._path}/git/refs", ref=f"refs/heads/{branch}", sha=commit)

    def _blob(self, content: bytes) -> str:
        encoded = base64.b64encode(content).decode()
        return str(
            self._api.write("POST", f"{self._path}/git/blobs", content=encoded, encoding="base64")["sha"]
        )

    def _comes_from(self, head: dict[str, Any], branch: str) -> bool:
        """A fork can have a branch of the same name. Gitea keeps a deleted one's name as the label."""
        return (head["repo"] or {}).get("id") == self._repository["id"] and branch in (
            head["ref"],
            head["label"],
        )


def _author(fields: dict[str, Any]) -> Author:
    user = fields.get("user") or {"login": "ghost"}
    return Author(user["login"], user.get("type") == "Bot")


def _body(fields: dict[str, Any]) -> str:
    return str(fields.get("body") or "").replace("\r\n", "\n")


def _post(fields: dict[str, Any], number: str, dated: str = "created_at") -> Post:
    at = datetime.fromisoformat(fields[dated])
    return Post(
        fields[number],
        _author(fields),
        _body(fields),
        fields["html_url"],
        at,
        fields.get("state") != "closed",
        fields.get("path") or "",
    )


def _pull(fields: dict[str, Any]) -> PullRequest:
    return PullRequest(
        number=fields["number"],
        author=_author(fields),
        body=_body(fields),
        url=fields["html_url"],
        updated=datetime.fromisoformat(fields["updated_at"]),
        head=fields["head"]["sha"],
        state="merged" if fields.get("merged_at") else fields["state"],
        is_draft=bool(fields.get("draft")),
        node=fields.get("node_id") or "",
    )
