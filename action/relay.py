"""Starts this workflow again on the default branch, if a person with write access wrote a command.

A review's own run takes its workflow file from the pull request, and a comment's run may not save to the
Actions cache. So neither does the work. Nothing that was written is passed on: the new run asks GitHub.
This runs on the runner's own Python, with nothing installed.
"""

import json
import os
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

TIMEOUT_S = 60


def main() -> int:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    author = (event.get("comment") or event["review"])["user"]["login"]
    # OWNER/REPO/.github/workflows/FILE@REF
    workflow = os.environ["GITHUB_WORKFLOW_REF"].split("/")[4].partition("@refs")[0]
    try:
        if not may_write(author):
            print("The author has no write access, so nothing was started.")
            return 0
        ask(f"actions/workflows/{quote(workflow)}/dispatches", {"ref": event["repository"]["default_branch"]})
    except OSError as error:
        print(
            f"::error title=Skillkeeper::The workflow could not be started ({error}). It needs the "
            "workflow_dispatch trigger, and this job needs `actions: write`. The next run will answer."
        )
        return 3
    print("Started the workflow on the default branch.")
    return 0


def may_write(login: str) -> bool:
    try:
        granted = json.loads(ask(f"collaborators/{quote(login, safe='')}/permission"))
    except HTTPError as error:
        if error.code == 404:
            return False
        raise
    return granted.get("permission") in ("admin", "write", "owner")


def ask(path: str, body: object = None) -> bytes:
    request = Request(
        f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/{path}",
        json.dumps(body).encode() if body else None,
        {"Content-Type": "application/json"},
    )
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['GITHUB_TOKEN']}")
    with urlopen(request, timeout=TIMEOUT_S) as reply:
        return bytes(reply.read())


if __name__ == "__main__":
    sys.exit(main())
