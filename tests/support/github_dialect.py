"""Where GitHub's API differs from Gitea's. Requests are made as an app, as the Action's are."""

import re
from dataclasses import dataclass, field, replace
from itertools import count
from urllib.parse import urlencode

from support.github import API, GRAPHQL, Reply, forward
from support.github_drafts import NOT_SUPPORTED, Drafts
from support.github_git_data import APP, GitData

APP_ACCOUNT = "actions"
MAX_BODY, MAX_TITLE = 65_536, 256


def refusal(status, message, headers=None, detail=None):
    errors = {"errors": [{"code": "custom", "message": detail}]} if detail else {}
    return Reply.of(status, {"message": message, **errors}, headers)


def invalid(detail):
    return refusal(422, "Validation Failed", detail=detail)


@dataclass
class Dialect:
    gitea_url: str
    git_data: GitData
    page_size: int = 2
    may_create_pulls: bool = True
    former_name: str | None = None
    site: str = ""
    drafts: Drafts = field(default_factory=Drafts)

    def __call__(self, request):
        if self.former_name and f"/{self.former_name}" in request.path:
            return self._moved(request)
        if not request.is_api:
            return forward(self.gitea_url, request)
        if request.target == GRAPHQL:
            return self.drafts.graphql(request.json)
        path = re.sub(r"^/repositories/\d+", f"/repos/{self.git_data.slug}", request.path)
        if too_long := _too_long(request.json):
            return invalid(too_long)
        if made := re.search(r"/git/(blobs|trees|commits|refs)$", path):
            return getattr(self.git_data, made[1])(request.json)
        if asked := re.search(r"/git/commits/(\w+)$", path):
            return self.git_data.commit(asked[1])
        if request.method == "PATCH" and (moved := re.search(r"/git/(refs/.+)$", path)):
            return self.git_data.move(moved[1], request.json)
        if asked := re.search(r"/issues/(\d+)/events$", path):
            return Reply.of(200, self.drafts.events.get(int(asked[1]), []))
        if request.method == "POST" and path.endswith("/pulls"):
            return self._open_pull(request, path)
        if request.method == "GET" and path.endswith(("/pulls", "/issues", "/comments", "/reviews")):
            return self._page(request, path)
        if request.method == "GET" and re.search(r"/pulls/\d+$", path):
            return self._pull(request, path)
        return self._ask(request, path)

    def _pull(self, request, path):
        """Without its hooks, Gitea does not move a pull request's head with the branch."""
        reply = self._ask(request, path)
        if (pull := reply.json).get("state") == "open":
            ref = f"/repos/{self.git_data.slug}/git/refs/heads/{pull['head']['ref']}"
            pull["head"]["sha"] = self._ask(request, ref).json[0]["object"]["sha"]
        return Reply.of(reply.status, pull)

    def _ask(self, request, path, **query):
        target, headers = f"/api/v1{path}?{urlencode(query)}", {**request.headers, "sudo": APP_ACCOUNT}
        if path.endswith("/permission"):
            del headers["sudo"]  # Gitea tells only admins
        reply = forward(self.gitea_url, replace(request, target=target, headers=headers))
        if reply.status == 204:
            return Reply(204)
        status = 200 if (request.method, reply.status) == ("PATCH", 201) else reply.status
        return Reply.of(status, _translated(reply.json), {"link": reply.headers.get("link", "")})

    def _open_pull(self, request, path):
        if not self.may_create_pulls:
            return refusal(403, "GitHub Actions is not permitted to create or approve pull requests.")
        if (is_draft := request.json.get("draft")) and not self.drafts.are_allowed:
            return invalid(NOT_SUPPORTED)
        reply = self._ask(request, path)
        if is_draft and reply.status == 201:
            self.drafts.numbers.add(reply.json["number"])
        exists = f"A pull request already exists for {path.split('/')[2]}:{request.json['head']}."
        return invalid(exists) if reply.status == 409 else reply

    def _page(self, request, path):
        query, items = request.query, []
        for page in count(1):
            reply = self._ask(request, path, state=query.get("state", "open"), page=page, limit=50)
            if reply.status != 200:
                return reply
            items += reply.json or ()
            if 'rel="next"' not in reply.headers["link"]:
                break
        if "head" in query:
            items = [self.drafts.shown(each) for each in items if each["head"]["label"] == query["head"]]
        size, page = min(self.page_size, int(query.get("per_page", 30))), int(query.get("page", 1))
        links = {"prev": page - 1} if page > 1 else {}
        links |= {"next": page + 1} if page * size < len(items) else {}
        link = ", ".join(
            f'<{API}{path}?{urlencode({**query, "page": to})}>; rel="{rel}"' for rel, to in links.items()
        )
        return Reply.of(200, items[(page - 1) * size : page * size], {"link": link} if link else {})

    def _moved(self, request):
        """A read is sent on with 301, and a write with 307."""
        rest = request.target.partition(f"/{self.former_name}")[2]
        to = f"{API}/repositories/1{rest}" if request.is_api else f"/{self.git_data.slug}{rest}"
        status, location = 301 if request.method == "GET" else 307, f"{self.site}{to}"
        return refusal(status, "Moved Permanently", {"location": location})


def _too_long(fields):
    for name, most in (("body", MAX_BODY), ("title", MAX_TITLE)):
        if len(fields.get(name, "")) > most:
            return f"{name} is too long (maximum is {most} characters)"
    return None


def _translated(value):
    if isinstance(value, list):
        return [_translated(each) for each in value]
    if not isinstance(value, dict):
        return value
    fields = {name: _translated(each) for name, each in value.items()}
    if "login" in fields:
        fields |= {"login": APP, "type": "Bot"} if fields["login"] == APP_ACCOUNT else {"type": "User"}
    if fields.get("permission") == "owner":
        fields["permission"] = "admin"
    if fields.get("pull_request", True) is None:
        del fields["pull_request"]
    if "label" in fields and fields.get("repo"):
        fields |= {"ref": fields["label"], "label": f"{fields['repo']['owner']['login']}:{fields['label']}"}
    return fields
