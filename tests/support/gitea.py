"""A real Gitea on loopback, standing in for GitHub."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import requests

OWNER = "maintainer"
NOBODY = 65534
SETTINGS = """
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$32
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[repository.pull-request]
DELAY_CHECK_FOR_INACTIVE_DAYS = 0
[repository.signing]
SIGNING_KEY = none
[actions]
ENABLED = false
[git.config]
core.fsync = none
core.hooksPath = {home}/hooks
receive.autogc = false
maintenance.auto = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
"""
# Each of Gitea's hooks starts the whole program, which makes a push ten times slower. So they run only where
# they matter: protection for proposals, and telling Gitea of the branches that a pull request can involve.
HOOKED_REFS = {
    "pre-receive": "grep ' refs/heads/skillkeeper/skill/'",
    "post-receive": "grep ' refs/heads/' | grep -v ' refs/heads/skillkeeper/state$'",
}
HOOKLESS = "-hookless"
"""No hook runs in a repository whose name ends so."""
HOOK = """#!/bin/sh
case "$GITEA_INTERNAL_PUSH $GITEA_REPO_NAME" in true* | *{hookless}) exit 0 ;; esac
refs=$({wanted}) || exit 0
echo "$refs" | GOGC=off GOMAXPROCS=1 {gitea} hook {name}
"""


@dataclass
class Gitea:
    url: str
    token: str

    def api(self, method, path, **body):
        headers = {"Authorization": f"token {self.token}"}
        reply = requests.request(
            method, f"{self.url}/api/v1{path}", json=body or None, headers=headers, timeout=30
        )
        assert reply.ok, reply.text
        return reply.json() if reply.content else None

    def add_user(self, name):
        """Returns a login for someone with no rights in any repository."""
        password = uuid.uuid4().hex
        account = {"username": name, "email": f"{name}@example.invalid", "password": password}
        self.api("POST", "/admin/users", **account, must_change_password=False)
        return name, password


@contextmanager
def running_gitea(program):
    # Gitea refuses to run as root, and another user may not be able to reach the checkout.
    as_user = {"user": NOBODY, "group": NOBODY} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(prefix="gitea-") as home:
        command = _install(program, Path(home), port := _free_port())
        for path in (home, f"{home}/app.ini") if as_user else ():
            os.chown(path, NOBODY, NOBODY)
        options = {"env": {"PATH": os.environ["PATH"], "HOME": home, "GOGC": "400"}, "cwd": home, **as_user}
        with subprocess.Popen([*command, "web"], **options) as server:
            try:
                _wait_for(server, url := f"http://127.0.0.1:{port}")
                yield Gitea(url, _owners_token(command, options))
            finally:
                server.kill()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _install(program, home, port):
    """Returns the command that runs it."""
    command = [shutil.copy(program, home), "--work-path", str(home), "--config", f"{home}/app.ini"]
    (home / "app.ini").write_text(SETTINGS.format(port=port, home=home))
    (home / "hooks").mkdir()
    for name, wanted in HOOKED_REFS.items():
        hook = home / "hooks" / name
        hook.write_text(HOOK.format(hookless=HOOKLESS, wanted=wanted, gitea=shlex.join(command), name=name))
        hook.chmod(0o755)
    return command


def _wait_for(server, url):
    for _ in range(1200):
        assert server.poll() is None, "Gitea stopped. The captured output says why."
        with suppress(requests.ConnectionError):
            return requests.get(f"{url}/api/v1/version", timeout=30).raise_for_status()
        time.sleep(0.05)
    raise AssertionError("Gitea did not start within a minute.")


def _owners_token(command, options):
    account = ("--username", OWNER, "--email", f"{OWNER}@example.invalid", "--random-password")
    rights = ("--admin", "--must-change-password=false", "--access-token", "--access-token-scopes", "all")
    said = subprocess.check_output([*command, "admin", "user", "create", *account, *rights], **options)
    return re.search(r"\b[0-9a-f]{40}\b", said.decode())[0]
