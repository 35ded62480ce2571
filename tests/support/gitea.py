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
ROOT_URL = {url}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2$1$32
INTERNAL_TOKEN = {secret}
[oauth2]
JWT_SIGNING_ALGORITHM = HS256
ACCESS_TOKEN_EXPIRATION_TIME = 86400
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
# Hooks run only where they matter: protection for proposals, and telling Gitea of the branches that a pull
# request can involve.
HOOKED_REFS = {
    "pre-receive": "grep ' refs/heads/skillkeeper/skill/'",
    "post-receive": "grep ' refs/heads/' | grep -v ' refs/heads/skillkeeper/state$'",
}
HOOKLESS = "-hookless"
"""No hook runs in a repository whose name ends so."""
# Gitea's own hook starts the whole program to make one request, which makes a push ten times slower. So curl
# makes it for a plain push of one ref. Merges, refusals and a machine without curl are left to Gitea's.
HOOK = """#!/bin/sh
case "$GITEA_INTERNAL_PUSH $GITEA_REPO_NAME" in true* | *{hookless}) exit 0 ;; esac
refs=$({wanted}) || exit 0
set -- $refs
[ $# = 3 ] && [ "${{GITEA_PR_ID:-0}}" = 0 ] && curl -qfs --noproxy '*' -o /dev/null -d @- \\
    -H 'Content-Type: application/json' -H 'X-Gitea-Internal-Auth: Bearer {secret}' \\
    "{url}/api/internal/hook/{name}/$GITEA_REPO_USER_NAME/$GITEA_REPO_NAME" 2>/dev/null <<END && exit 0
{{"OldCommitIDs": ["$1"], "NewCommitIDs": ["$2"], "RefFullNames": ["$3"],
"UserID": $GITEA_PUSHER_ID, "UserName": "$GITEA_PUSHER_NAME",
"GitObjectDirectory": "$GIT_OBJECT_DIRECTORY", "GitQuarantinePath": "$GIT_QUARANTINE_PATH",
"GitAlternativeObjectDirectories": "$GIT_ALTERNATE_OBJECT_DIRECTORIES"}}
END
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
        env = {"PATH": os.environ["PATH"], "HOME": home, "GOGC": "400", "GOMAXPROCS": "1"}
        options = {"env": env, "cwd": home, **as_user}
        with subprocess.Popen([*command, "web"], **options) as server:
            try:
                _wait_for(server, url := f"http://127.0.0.1:{port}")
                yield Gitea(url, _owners_token(url, command, options))
            finally:
                server.kill()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def _install(program, home, port):
    """Returns the command that runs it."""
    command = [shutil.copy(program, home), "--work-path", str(home), "--config", f"{home}/app.ini"]
    shared = {"url": f"http://127.0.0.1:{port}", "secret": uuid.uuid4().hex}
    (home / "app.ini").write_text(SETTINGS.format(port=port, home=home, **shared))
    (home / "hooks").mkdir()
    for name, wanted in HOOKED_REFS.items():
        hook = home / "hooks" / name
        gitea = shlex.join(command)
        hook.write_text(HOOK.format(hookless=HOOKLESS, wanted=wanted, gitea=gitea, name=name, **shared))
        hook.chmod(0o755)
    return command


def _wait_for(server, url):
    for _ in range(1200):
        assert server.poll() is None, "Gitea stopped. The captured output says why."
        with suppress(requests.ConnectionError):
            return requests.get(f"{url}/api/v1/version", timeout=30).raise_for_status()
        time.sleep(0.05)
    raise AssertionError("Gitea did not start within a minute.")


def _owners_token(url, command, options):
    """From OAuth, since Gitea hashes a personal token 10,000 times for each request."""
    password = uuid.uuid4().hex
    account = ("--username", OWNER, "--email", f"{OWNER}@example.invalid", "--password", password)
    rights = ("--admin", "--must-change-password=false")
    subprocess.check_output([*command, "admin", "user", "create", *account, *rights], **options)
    wanted = {"name": "tests", "redirect_uris": [url], "confidential_client": True}
    app = requests.post(
        f"{url}/api/v1/user/applications/oauth2", json=wanted, auth=(OWNER, password), timeout=30
    ).json()
    client = {"client_id": app["client_id"], "redirect_uri": url, "state": "tests"}
    with requests.Session() as browser:

        def post(path, **form):
            form["_csrf"] = browser.cookies.get("_csrf")
            return browser.post(f"{url}{path}", form, allow_redirects=False, timeout=30)

        post("/user/login", user_name=OWNER, password=password)
        browser.get(f"{url}/login/oauth/authorize", params=client | {"response_type": "code"}, timeout=30)
        granted = post("/login/oauth/grant", granted="true", **client)
        code = re.search(r"code=(\w+)", granted.headers["Location"])[1]
        proof = {"grant_type": "authorization_code", "code": code, "client_secret": app["client_secret"]}
        return post("/login/oauth/access_token", **client, **proof).json()["access_token"]
