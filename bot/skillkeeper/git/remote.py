"""Fetching and pushing, through the git command: it knows the user's credentials and proxies."""

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol
from urllib.parse import urlsplit

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_exponential

from skillkeeper.config import CONFIG_FILE
from skillkeeper.errors import OutsideError, UsageError
from skillkeeper.git.refs import clashing_branch
from skillkeeper.git.repository import Repository
from skillkeeper.progress import doing, explain

READ_ATTEMPTS = 4
PAUSE_S = 1.0
STALLED_S = 60
"""Left to itself, git waits for ever on a server that has gone quiet."""
PARKED_REF = "refs/skillkeeper/unpushed"
"""Holds records on the remote while the state branch refuses them."""

_SCP_STYLE = re.compile(r"(?:[^@/]+@)?(?P<host>[^:/]+):(?!//)(?P<path>.+)")
_FETCH_ONLY = ("--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-maintenance")
# The token stays out of the command line, where other users could read it.
_TOKEN_HELPER = '!f() { echo username=x-access-token; echo "password=$SKILLKEEPER_TOKEN"; }; f'
_PASSING = re.compile(
    r"stale info|fetch first|cannot lock ref|failed to (?:update ref|lock)|incorrect old value|unpacker error"
    r"|internal server error|\(failure\)|remote failure|(?:HTTP|error:) (?:5\d\d|429)",
    re.IGNORECASE,
)
_NO_ACCESS = re.compile(
    r"(?:HTTP|error:) 40[134]|permission.{0,200}denied|authentication failed|write access"
    r"|read.only|not found",
    re.IGNORECASE,
)
_CUT_OFF = re.compile(r"RPC failed|hung up|unexpected disconnect")


class RefusedError(UsageError):
    """A push that would be refused again."""


class Signer(Protocol):
    def add_to_branch(self, branch: str, tip: str | None, files: Mapping[str, bytes], message: str) -> str:
        """A signed commit on `tip`. Fails if the branch has moved on from there."""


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
    signer: Signer | None = None
    """Set where commits must be signed."""

    def fetch(self, *branches: str) -> None:
        """A name with a `*` may match nothing; any other must exist."""
        refspecs = [f"+refs/heads/{branch}:refs/remotes/{self.name}/{branch}" for branch in branches]
        refspecs.append(f"+{PARKED_REF}*:{parked_copy(self.name)}*")
        # libgit2 cannot fetch what a partial clone's filter would leave out.
        self._read("fetch", *_FETCH_ONLY, "--no-filter", "--prune", "--", self.name, *refspecs)

    def require_free_names(self, wanted: Sequence[str]) -> None:
        tops = sorted({f"refs/heads/{each.partition('/')[0]}*" for each in wanted})
        listed = self._read("ls-remote", "--heads", "--", self.name, *tops).decode(errors="replace")
        if branch := clashing_branch(re.findall(r"\trefs/heads/(.+)", listed), wanted):
            raise RefusedError(
                f"The branch `{branch}` on {self.name} keeps git from making Skillkeeper's branches there.",
                f"Rename or delete it on {self.name}, and run `git fetch --prune`.",
            )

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
        options = ("--no-follow-tags", "--no-recurse-submodules", lease)
        try:
            self._git("push", *options, "--", self.name, f"{commit}:{ref}")
        except OutsideError as error:
            if remedy := _remedy_for_refusal(error.cause):
                name = ref.removeprefix("refs/heads/")
                raise RefusedError(f"The push of {name} was refused. {error.cause}.", remedy) from error
            raise

    def fetch_lfs_objects(self, commit: str) -> None:
        """A checkout brings only HEAD's. A file that is still missing is refused later, with a remedy."""
        if self.repository.setting("filter.lfs.process"):
            with suppress(OutsideError):
                self._git("lfs", "fetch", self.name, commit)

    def push_lfs_objects(self, ids: Sequence[str]) -> None:
        """The pre-push hook that does this may be missing, and knows nothing of commits made by an API."""
        if ids:
            self._git("lfs", "push", "--object-id", self.name, *ids)

    def park(self, commit: str, expected: str | None) -> None:
        """An empty commit clears what was parked."""
        self.push(commit, PARKED_REF, expected)
        self.repository.git("update-ref", parked_copy(self.name), commit or "0" * 40)

    def _read(self, *arguments: str) -> bytes:
        """Unlike a push, it can be repeated without looking again."""
        return Retrying(
            retry=retry_if_exception_type(OutsideError),
            stop=stop_after_attempt(READ_ATTEMPTS),
            wait=wait_exponential(PAUSE_S),
            before_sleep=lambda _: explain(f"`git {arguments[0]}` failed, so it is tried again"),
            reraise=True,
        )(self._git, *arguments)

    def _git(self, *arguments: str) -> bytes:
        patience = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": str(STALLED_S)}
        with doing(f"running `git {arguments[0]}` with {self.name}"):
            return self.repository.git(*arguments, env={**patience, **os.environ, **self._credentials()})

    def _credentials(self) -> Mapping[str, str]:
        """For this site only. The empty entry sets aside helpers that would store the token."""
        key, given = f"credential.{self.address.site}.helper", int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        env = {"SKILLKEEPER_TOKEN": self.token, "GIT_CONFIG_COUNT": str(given + 2)}
        for number, helper in enumerate(("", _TOKEN_HELPER), start=given):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": helper}
        return env


def parked_copy(remote: str) -> str:
    return f"refs/skillkeeper/remotes/{remote}/unpushed"


def _remedy_for_rule(said: str) -> str:
    if re.search(r"signature|\b(?:un)?signed", said, re.IGNORECASE):
        return (
            f"Set `signed_commits = true` under [forge] in {CONFIG_FILE} and use an app's token or the "
            "Action's, or exempt the branches `skillkeeper/**` from that rule."
        )
    return "Exempt the branches `skillkeeper/**` from that rule or hook."


def _remedy_for_refusal(said: str) -> str | None:
    """None for a race, or for a fault of the network or the server."""
    if "exists; cannot create" in said or "refname conflict" in said:
        return "Rename or delete the branch that is in its way."
    if _PASSING.search(said):
        return None
    if "[remote rejected]" in said:
        return _remedy_for_rule(said)
    if _NO_ACCESS.search(said):
        return (
            "Use a token or key that may write the repository's contents (`contents: write` in a workflow)."
        )
    if "failed to push some refs" in said and not _CUT_OFF.search(said):
        return "Have this clone's pre-push hook let the `skillkeeper/` refs through."
    return None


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
