"""A checkout whose remote is a repository on Gitea."""

import time
import uuid
from contextlib import suppress

from support.gitea import OWNER
from support.repos import Repo


class Hosted:
    def __init__(self, gitea, repo):
        self.gitea, self.repo, self.name = gitea, repo, uuid.uuid4().hex
        gitea.api("POST", "/user/repos", name=self.name, default_branch="main")
        self.slug = f"{OWNER}/{self.name}"
        self.url = f"{gitea.url}/{self.slug}.git"
        self.url_with_login = self.url.replace("://", f"://{OWNER}:{gitea.token}@")
        repo.git("remote", "add", "origin", self.url)
        self.push("main")
        for _ in range(1000):  # Gitea notices in the background that the repository is no longer empty
            if not self.api("GET", "")["empty"]:
                break
            time.sleep(0.03)

    def push(self, refspec):
        self.repo.git("push", "-q", self.url_with_login, refspec)

    def api(self, method, path, **body):
        return self.gitea.api(method, f"/repos/{OWNER}/{self.name}{path}", **body)

    def pulls(self):
        return self.api("GET", "/pulls?state=all")

    def refs(self):
        return self.repo.git("ls-remote", "--heads", self.url)

    def clone(self, path, *options):
        self.repo.git("clone", "-q", *options, self.url, str(path))
        return Repo(path)

    def comments(self, number=1):
        return [comment["body"] for comment in self.api("GET", f"/issues/{number}/comments")]

    def say(self, text, number=1):
        self.api("POST", f"/issues/{number}/comments", body=text)

    def merge(self, style, number=1):
        for _ in range(
            300
        ):  # Once it is looked at, Gitea works out in the background whether it can be merged
            self.api("GET", f"/pulls/{number}")
            with suppress(AssertionError):
                self.api("POST", f"/pulls/{number}/merge", Do=style)
                break
            time.sleep(0.1)
        self.repo.git("pull", "-q", "origin", "main")
