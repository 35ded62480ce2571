"""Draft pull requests, which Gitea's API lacks: the flag, GraphQL's two mutations, and their events."""

import re
from dataclasses import dataclass, field

from support.github import Reply
from support.github_git_data import APP

NOT_SUPPORTED = "Draft pull requests are not supported in this repository."


@dataclass
class Drafts:
    are_allowed: bool = True
    token_may_convert: bool = True
    numbers: set = field(default_factory=set)
    events: dict = field(default_factory=dict)

    def toggle(self, number, is_draft, by=APP):
        (self.numbers.add if is_draft else self.numbers.discard)(number)
        actor = {"login": by, "type": "Bot" if by == APP else "User"}
        event = {"event": "convert_to_draft" if is_draft else "ready_for_review", "actor": actor}
        self.events.setdefault(number, []).append(event)

    def shown(self, pull):
        return {**pull, "draft": pull["number"] in self.numbers, "node_id": f"PR_{pull['number']}"}

    def graphql(self, fields):
        mutation = re.search(r"(\w+)\(input: {pullRequestId: \$id}\)", fields["query"])[1]
        is_draft = {"convertPullRequestToDraft": True, "markPullRequestReadyForReview": False}[mutation]
        if not self.token_may_convert:
            error = {"type": "FORBIDDEN", "message": "Resource not accessible by integration"}
        elif not self.are_allowed:
            error = {"type": "UNPROCESSABLE", "message": NOT_SUPPORTED}
        else:
            self.toggle(int(fields["variables"]["id"].removeprefix("PR_")), is_draft)
            return Reply.of(200, {"data": {mutation: {"clientMutationId": None}}})
        return Reply.of(200, {"data": {mutation: None}, "errors": [error]})
