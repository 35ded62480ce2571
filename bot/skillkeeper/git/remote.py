"""Fetching and pushing, through the git command: it knows the user's credentials and proxies."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from skillkeeper.config import CONFIG_FILE
from skillkeeper.errors import OutsideError, UsageError
from skillkeeper.git.repository import Repository

READ_ATTEMPTS = 4
PAUSE_S = 1.0
STALLED_S = 60
"""Left to itself, git waits for ever on a server that has gone quiet."""

_SCP_STYLE = re.compile(r"(?:[^@/]+@)?(?P<host>[^:/]+):(?!//)(?P<path>.+)")
_FETCH_ONLY = ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-maintenance")
# The token stays out of the command line, where other users could read it.
_TOKEN_HELPER = '!f() { echo username=x-access-token; echo "password=$SKILLKEEPER_TOKEN"; }; f'


@dataclass(frozen=True)
class Address:
    site: str
    """Scheme, host and port, with no login."""
    slug: str

    @property
    def url(self) -> str:
        return f"{self.site}/{self.slug}"


def address_of(repository: Repository, remote: str) -> Address | None:
    """Where a remote is on the web; None for one that is missing or is a folder."""
    if not (written := next(repository.objects.config.get_multivar(f"remote.{remote}.url"), None)):
        return None
    # `insteadOf` can turn a shorthand into an address, or an address into a local mirror.
    return address_in(repository.git("remote", "get-url", "--", remote).decode().strip()) or address_in(
        written
    )


def address_in(url: str) -> Address | None:
    if scp := _SCP_STYLE.fullmatch(url):
        url = f"ssh://{scp['host']}/{scp['path']}"
    parts = urlsplit(url)
    if not parts.hostname:
        return None
    over_http = parts.scheme in ("http", "https")
    site = (
        f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
        if over_http
        else f"https://{_behind_alias(parts.hostname)}"
    )
    return Address(site, parts.path.strip("/").removesuffix(".git"))


def _behind_alias(host: str) -> str:
    """People with two accounts give a host other names in ~/.ssh/config."""
    if shutil.which("ssh"):
        told = subprocess.run(
            ["ssh", "-G", "--", host], capture_output=True, text=True, stdin=subprocess.DEVNULL
        )
        host = next(
            (line.split()[1] for line in told.stdout.splitlines() if line.startswith("hostname ")), host
        )
    return "github.com" if host == "ssh.github.com" else host


@dataclass(frozen=True)
class Remote:
    repository: Repository
    name: str
    address: Address
    token: str = field(repr=False)

    def fetch(self, *branches: str) -> None:
        """A name with a `*` may match nothing; any other must exist."""
        refspecs = (f"+refs/heads/{branch}:refs/remotes/{self.name}/{branch}" for branch in branches)
        # libgit2 cannot fetch what a partial clone's filter would leave out.
        self._read("fetch", *_FETCH_ONLY, "--no-filter", "--prune", "--", self.name, *refspecs)

    def deepen(self) -> None:
        """Actions checks out one commit, and a skill's id comes from the start of its history."""
        if self.repository.objects.is_shallow:
            self._read("fetch", *_FETCH_ONLY, "--unshallow", "--", self.name, self.repository.head())
            self.repository.reopen()

    def tip(self, branch: str) -> str | None:
        """As of the last fetch."""
        return self.repository.commit_of(f"refs/remotes/{self.name}/{branch}")

    def peek(self, ref: str) -> str | None:
        return self._read("ls-remote", "--", self.name, ref).decode().partition("\t")[0] or None

    def push(self, commit: str, ref: str, expected: str | None) -> None:
        """Fails if someone has moved the ref since `expected` was read. An empty commit deletes it."""
        lease = f"--force-with-lease={ref}:{expected or ''}"
        self._git(
            "push", "--no-follow-tags", "--no-recurse-submodules", lease, "--", self.name, f"{commit}:{ref}"
        )

    def _read(self, *arguments: str) -> bytes:
        """Unlike a push, it can be repeated without looking again."""
        return Retrying(
            retry=retry_if_exception_type(OutsideError),
            stop=stop_after_attempt(READ_ATTEMPTS),
            wait=wait_exponential(PAUSE_S),
            reraise=True,
        )(self._git, *arguments)

    def _git(self, *arguments: str) -> bytes:
        patience = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": str(STALLED_S)}
        return self.repository.git(*arguments, env={**patience, **os.environ, **self._credentials()})

    def _credentials(self) -> Mapping[str, str]:
        """For this site only. The empty entry sets aside helpers that would store the token."""
        key, given = f"credential.{self.address.site}.helper", int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        env = {"SKILLKEEPER_TOKEN": self.token, "GIT_CONFIG_COUNT": str(given + 2)}
        for number, helper in enumerate(("", _TOKEN_HELPER), start=given):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": helper}
        return env


def fill_in(repository: Repository, remote: str, commit: str) -> None:
    """In a partial clone, gets the files of a commit. To compare them, git fetches them all at once."""
    if f"remote.{remote}.promisor" in repository.objects.config:
        repository.git("diff", "--shortstat", str(repository.objects.TreeBuilder().write()), commit)


def require_address(repository: Repository, remote: str) -> Address:
    if address := address_of(repository, remote):
        return address
    raise UsageError(
        f"There is no remote `{remote}` on a server, so there is nowhere to open a pull request.",
        f"Add one with `git remote add`, or set `remote` under [forge] in {CONFIG_FILE}.",
    )
