"""Requests to GitHub, through PyGithub. A read is retried here. A write never is: it may have landed."""

import json
import re
import time
from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any

from github import Auth, Github
from requests import RequestException
from tenacity import RetryCallState, Retrying, retry_if_exception_type, stop_after_attempt

from skillkeeper.errors import OutsideError, SkillkeeperError, UsageError
from skillkeeper.forge.credentials import Login
from skillkeeper.progress import waiting
from skillkeeper.redaction import redacted
from skillkeeper.retry_after import retry_after

TIMEOUT_S = 30
READ_ATTEMPTS = 4
PAUSE_S = 3.0
"""After a failure that names no wait: long enough for a write whose reply was lost to show."""
WRITE_SPACING_S = 1.0
"""GitHub allows 80 creations a minute."""
UNTOLD_WAIT_S = 60.0
"""For a rate limit that does not say when it lifts."""
LONGEST_WAIT_S = 900

_MAY_NOT_CREATE = "not permitted to create or approve pull requests"
_BREAKS_A_RULE = re.compile(r"rule violations|protected branch|verified signatures", re.IGNORECASE)
_PASSING_422 = ("Could not resolve to a node", "A pull request already exists")


class PassingError(OutsideError):
    def __init__(self, cause: str, wait_s: float) -> None:
        super().__init__(cause, "Run again later: the result is kept.")
        self.wait_s = wait_s


class LastingError(OutsideError):
    """It will not pass within this run, so nothing more is asked."""


class NotFoundError(UsageError):
    pass


class Transport:
    def __init__(self, login: Login) -> None:
        # PyGithub's own retry sends a POST again at once after a 502, which doubles comments.
        self._requester = Github(
            base_url=login.api_url,
            auth=Auth.Token(login.token),
            retry=None,
            timeout=TIMEOUT_S,
            seconds_between_requests=0,
            seconds_between_writes=WRITE_SPACING_S,
        ).requester

    def get(self, path: str) -> Any:
        return self._read(path, {})[1]

    def pages(self, path: str, **query: str) -> Iterator[Any]:
        for page in count(1):
            headers, items = self._read(path, {**query, "per_page": "100", "page": str(page)})
            yield from items
            if 'rel="next"' not in headers.get("link", ""):
                return

    def write(self, method: str, path: str, **body: object) -> Any:
        return self._send(method, path, input=body)[1]

    def _read(self, path: str, query: dict[str, str]) -> tuple[dict[str, Any], Any]:
        return Retrying(
            retry=retry_if_exception_type(PassingError),
            stop=stop_after_attempt(READ_ATTEMPTS),
            wait=_wait_asked,
            sleep=pause,
            reraise=True,
        )(self._send, "GET", path, parameters=query)

    def _send(self, method: str, path: str, **options: Any) -> tuple[dict[str, Any], Any]:
        try:
            # PyGithub's checked call takes a 307, or a gateway's page of HTML, for success.
            status, headers, text = self._requester.requestJson(method, path, **options)
            if status < 300:
                return headers, None if status == 204 else json.loads(text)
        except (RequestException, ValueError) as error:
            raise PassingError(f"{method} {path} got no usable reply: {error}.", PAUSE_S) from error
        except RuntimeError as error:  # a redirect to another host, which the token must not follow
            raise UsageError(f"{method} {path} failed: {error}.", "Check GITHUB_API_URL.") from error
        said = f"{method} {path} failed: {status} {redacted(text)[:300].strip()}."
        raise _explained(said, status, headers, text)


def pause(seconds: float) -> None:
    why = "has asked for a pause" if seconds > PAUSE_S else "did not answer properly"
    with waiting(f"GitHub {why}, so the request is repeated in {seconds:.0f} s"):
        time.sleep(seconds)


def _wait_asked(attempt: RetryCallState) -> float:
    error = attempt.outcome and attempt.outcome.exception()
    return error.wait_s if isinstance(error, PassingError) else PAUSE_S


def _explained(said: str, status: int, headers: Mapping[str, str], text: str) -> SkillkeeperError:
    if _MAY_NOT_CREATE in text:
        setting = "Allow GitHub Actions to create and approve pull requests"
        return UsageError(
            "Actions may not create pull requests.", f'Turn on "{setting}" in Settings > Actions > General.'
        )
    if (wait := _rate_limit_wait(status, headers, text)) is not None:
        later = LastingError(said, f"The rate limit lifts in {wait / 60:.0f} minutes; the result is kept.")
        return PassingError(said, wait) if wait <= LONGEST_WAIT_S else later
    if _BREAKS_A_RULE.search(text):
        return UsageError(
            said,
            "Exempt the branches `skillkeeper/**` from that rule. "
            "GitHub signs commits only for an app's token or the Action's.",
        )
    if status >= 500 or status == 409 or any(each in text for each in _PASSING_422):
        return PassingError(said, PAUSE_S)
    if status < 400:
        return LastingError(said, "The repository has moved. Run again: the result is kept.")
    kind = NotFoundError if status in (404, 410) else UsageError
    return kind(said, "Check the remote, and that the token may write contents, pull requests and issues.")


def _rate_limit_wait(status: int, headers: Mapping[str, str], text: str) -> float | None:
    if status not in (403, 429):
        return None
    if (asked := retry_after(headers)) is not None:
        return asked
    if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdigit():
        return max(0.0, float(headers["x-ratelimit-reset"]) - time.time()) + 1
    return UNTOLD_WAIT_S if status == 429 or "rate limit" in text.lower() else None
