"""GitHub's git data API, which Gitea lacks, on real git. The signature is a placeholder."""

import base64
import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from support.github import Reply
from support.repos import GIT_ENV

APP = "github-actions[bot]"
AUTHOR, COMMITTER = f"{APP} <1+{APP}@users.noreply.github.com>", "GitHub <noreply@github.com>"
SIGNATURE = "gpgsig -----BEGIN PGP SIGNATURE-----\n \n placeholder\n -----END PGP SIGNATURE-----\n"


@dataclass
class GitData:
    slug: str
    url_with_login: str
    store: Path
    """As on GitHub, no fetch sees these objects until a ref names them."""

    def blobs(self, fields):
        content = fields["content"].encode()
        content = base64.b64decode(content) if fields.get("encoding") == "base64" else content
        return _made(self._git("hash-object", "-w", "--stdin", stdin=content))

    def trees(self, fields):
        self._fetch()
        self._git("read-tree", fields.get("base_tree", "--empty"))
        for entry in fields["tree"]:
            blob = entry.get("sha") or self.blobs(entry).json["sha"]
            self._git("update-index", "--add", "--cacheinfo", entry["mode"], blob, entry["path"])
        return _made(self._git("write-tree"))

    def commits(self, fields):
        at, parents = f"{int(time.time())} +0000", "".join(f"parent {each}\n" for each in fields["parents"])
        people = f"author {AUTHOR} {at}\ncommitter {COMMITTER} {at}"
        signature = "" if {"author", "committer"} & fields.keys() else SIGNATURE
        text = f"tree {fields['tree']}\n{parents}{people}\n{signature}\n{fields['message'].rstrip()}"
        return _made(self._git("hash-object", "-w", "-t", "commit", "--stdin", stdin=text.encode()))

    def refs(self, fields):
        if self._git("ls-remote", self.url_with_login, fields["ref"]):
            return Reply.of(422, {"message": "Reference already exists"})
        self._git("push", "-q", self.url_with_login, f"{fields['sha']}:{fields['ref']}")
        return Reply.of(201, {"ref": fields["ref"], "object": {"sha": fields["sha"]}})

    def commit(self, sha):
        self._fetch()
        try:
            tree, _, message = self._git("show", "-s", "--format=%T%n%B", sha).partition("\n")
        except subprocess.CalledProcessError:
            return Reply.of(404, {"message": "Not Found"})
        return Reply.of(200, {"sha": sha, "tree": {"sha": tree}, "message": message})

    def move(self, ref, fields):
        try:
            self._git("push", "-q", self.url_with_login, f"{'+' * fields['force']}{fields['sha']}:{ref}")
        except subprocess.CalledProcessError:
            return Reply.of(422, {"message": "Update is not a fast forward"})
        return Reply.of(200, {"ref": ref, "object": {"sha": fields["sha"]}})

    def _fetch(self):
        self._git("fetch", "-q", self.url_with_login, "+refs/*:refs/seen/*")

    def _git(self, *arguments, stdin=b""):
        env = {"PATH": os.environ["PATH"], **GIT_ENV}
        if not self.store.exists():
            subprocess.run(["git", "init", "-q", self.store], env=env, check=True)
        return (
            subprocess.check_output(["git", *arguments], cwd=self.store, env=env, input=stdin)
            .decode()
            .strip()
        )


def _made(sha):
    return Reply.of(201, {"sha": sha})
