"""Finding the API for a remote, and a token that was meant for it."""

import os
import shutil
import subprocess
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from skillkeeper.errors import UsageError
from skillkeeper.redaction.values import note_token

PUBLIC_API = "https://api.github.com"


@dataclass(frozen=True)
class Login:
    api_url: str
    token: str = field(repr=False)


def login_for(site: str) -> Login:
    """A token from the environment goes only to GitHub, or to a server that the environment names."""
    host, api_url = urlsplit(site).hostname, (os.environ.get("GITHUB_API_URL") or PUBLIC_API).rstrip("/")
    named = (urlsplit(api_url).hostname, urlsplit(os.environ.get("GITHUB_SERVER_URL", "")).hostname)
    is_named = host in named or f"api.{host}" in named
    given = os.environ.get("GITHUB_TOKEN") or os.environ.get("GH_TOKEN")
    if token := (given if is_named else None) or _stored_token(site):
        note_token("FORGE_TOKEN", token)
        return Login(api_url if is_named else f"{site}/api/v3", token.strip())
    if given:
        raise UsageError(
            f"The remote is on {host}, but the API in use is {api_url}.",
            "Set GITHUB_API_URL to that server's API, such as https://HOST/api/v3 for GitHub Enterprise.",
        )
    raise UsageError(f"There is no token for {host}.", "Set GITHUB_TOKEN, or run `gh auth login`.")


def _stored_token(site: str) -> str:
    """What `gh` or git's credential helpers keep for this very host."""
    if shutil.which("gh") and (token := _output("gh", "auth", "token", "--hostname", urlsplit(site).netloc)):
        return token
    filled = _output("git", "credential", "fill", stdin=f"url={site}\n\n").splitlines()
    return next((line.removeprefix("password=") for line in filled if line.startswith("password=")), "")


def _output(*command: str, stdin: str = "") -> str:
    # gh would hand back a token from the environment whatever the host.
    env = {name: value for name, value in os.environ.items() if not name.endswith(("_TOKEN", "ASKPASS"))}
    quiet = {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}
    done = subprocess.run(command, input=stdin, env=env | quiet, capture_output=True, text=True)
    return "" if done.returncode else done.stdout.strip()
