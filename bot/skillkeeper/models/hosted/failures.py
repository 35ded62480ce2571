"""What a failed call means: to wait, to lose one request, or to stop and tell the user."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import httpx

from skillkeeper.config import CONFIG_FILE
from skillkeeper.errors import OutsideError, ReplyError, UsageError
from skillkeeper.models.chat import SHORTEN, TransientError
from skillkeeper.models.hosted.exchange import Exchange
from skillkeeper.models.hosted.library import litellm
from skillkeeper.models.hosted.waits import wait_asked
from skillkeeper.models.keys import Key
from skillkeeper.redaction import without_credentials

_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|balance|credit|funds)|credit balance|billing_(hard_limit|not_active)"
    r"|reached your specified .{0,20}usage limit|spend(ing)?[_ ](limit|cap)|key limit exceeded"
    r"|credits are depleted|exceeded your current quota"
)
_TOO_LONG = re.compile(
    r"context[_ ](length|window|size|limit)|request[_ ]too[_ ]large|maximum prompt length"
    r"|(prompt|input|string|messages?) (is )?too long|input token count.{0,40}exceeds"
    r"|reduce the length of|exceeds? the (configured limit|maximum number of tokens)|maximum model length"
)
_FILTERED = re.compile(r"content[_ ](filter|policy|management)|invalid_prompt|was flagged|usage policy")
_BAD_KEY = re.compile(r"api_key_invalid|invalid_api_key|authentication_error")
_FORMAT = re.compile(r"response_format|json_schema")
_CODE = re.compile(r'"(?:code|type|status|reason)": ?"(\w+)"')
# litellm reads each of these as a reply that ended well.
_FAILED_ENDING = re.compile(r"(\w+_)?error|abort(ed)?|cancell?ed|failed|timeout|insufficient_system_resource")
_TRANSIENT_STATUSES = (408, 409, 425, 429)
_LONGEST_TEXT = 20_000


class RejectedError(ReplyError):
    """The provider will not take the request as it stands, for no reason that we know."""


class UnsupportedError(UsageError):
    """The endpoint has no such model, or none that takes what was asked for."""


@dataclass(frozen=True)
class ProviderFailure:
    status: int
    said: str
    text: str = ""
    """The error whole, with its codes and details."""
    headers: Mapping[str, str] = field(default_factory=dict)
    may_be_billed: bool = False
    unreachable: bool = False


def failure_in(exchange: Exchange) -> ProviderFailure | None:
    status, body, error = exchange.status, exchange.body, exchange.error
    if status and status >= 300:
        said = _message(body) or exchange.text or f"status {status}"
        return ProviderFailure(status, said, exchange.text[:_LONGEST_TEXT], exchange.headers)
    if inner := _error_inside(exchange):
        text = json.dumps(inner)[:_LONGEST_TEXT]
        was_begun = bool(body.get("choices") or body.get("output"))
        return ProviderFailure(
            _status_of(inner, text), _message(inner) or text, text, exchange.headers, was_begun
        )
    if status and (error or not exchange.response.choices):
        return ProviderFailure(502, "its reply could not be read", may_be_billed=True)
    return _litellms_own(error) if error else None


def _litellms_own(error: Exception) -> ProviderFailure:
    """It stopped before it sent anything, or used a client of its own."""
    said = re.sub(r"^(?:[\w.]+(?:Error|Exception)(?::| -) )+", "", str(error))
    said = re.split(r"Traceback|To drop ", said)[0]  # The rest is for those who program with it.
    status = 404 if isinstance(error, litellm.UnsupportedParamsError) else getattr(error, "status_code", 400)
    return ProviderFailure(
        status if status >= 300 else 502,
        said,
        said,
        getattr(error, "litellm_response_headers", None) or {},
        may_be_billed=isinstance(error, litellm.Timeout),
        unreachable=isinstance(error, litellm.APIConnectionError),
    )


def explained(failure: ProviderFailure, name: str, key: Key) -> Exception:
    # Not the whole error, which can quote the request.
    status, text = (
        failure.status,
        " ".join([failure.said[:_LONGEST_TEXT], *_CODE.findall(failure.text)]).lower(),
    )
    said = " ".join(without_credentials(key.hidden_in(failure.said)).split())[:300].rstrip(".")
    wait = wait_asked(failure.headers, failure.text)
    # Gemini words a passing limit as OpenAI words an empty account, but adds when to come back.
    is_passing = "insufficient_quota" not in text and (wait is not None or "resource_exhausted" in text)
    if status == 402 or (_NO_CREDIT.search(text) and not (is_passing and "current quota" in text)):
        return OutsideError(f"The account behind `{name}` is out of credit: {said}.", "Add credit.")
    if status == 413 or _TOO_LONG.search(text):
        return ReplyError(f"A request is too long for `{name}`: {said}.", SHORTEN, "too_long")
    is_servers_fault = status >= 498 and not _FORMAT.search(text)  # Some give a 500 for what they lack.
    if is_servers_fault or status in _TRANSIENT_STATUSES or "overloaded" in text:
        return TransientError(said, wait, failure.may_be_billed, status, failure.unreachable)
    if _FILTERED.search(text):
        return ReplyError(f"The provider's filter stopped `{name}`: {said}.", "Reword the case.", "refused")
    if status in (401, 403) or _BAD_KEY.search(text):
        return UsageError(f"The provider refused the key for `{name}`: {said}.", key.advice)
    if re.search(r"not support tool|support tool use|enable-auto-tool-choice", text):
        return UsageError(
            f"`{name}` takes no tools: {said}.", f'Give it `actions = "text"` in {CONFIG_FILE}.'
        )
    if status in (404, 405):
        return UnsupportedError(
            f"The model `{name}` cannot be used: {said}.", f"Correct it in {CONFIG_FILE}."
        )
    return RejectedError(f"`{name}` refused a request: {said}.", f"Check its settings in {CONFIG_FILE}.")


def broken_connection(error: httpx.HTTPError, timeout_s: float) -> TransientError:
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.ProxyError):
        return TransientError(f"no connection could be made ({error})", unreachable=True)
    if isinstance(error, httpx.TimeoutException):
        return TransientError(f"the call timed out at its `timeout_s` of {timeout_s:g}", may_be_billed=True)
    return TransientError(f"the connection broke ({type(error).__name__})", may_be_billed=True)


def _error_inside(exchange: Exchange) -> Any:
    """A provider that has already sent its status can only report a failure in the body."""
    match exchange.body:
        case {"error": error} if error:
            return error
        case {"choices": [{"error": error}]} if error:
            return error
        case {"object": "error"}:
            return exchange.body
        case {"status": "failed" | "cancelled" | "queued" | "in_progress" as ending}:
            return f"its reply's status is `{ending}`"
        case {"choices": [{"finish_reason": ending}]} | {"candidates": [{"finishReason": ending}]}:
            pass
        case _:
            choices = getattr(exchange.response, "choices", None) or [None]
            ending = (getattr(choices[0], "provider_specific_fields", None) or {}).get("native_finish_reason")
    return f"its reply ended with `{ending}`" if _FAILED_ENDING.fullmatch(str(ending).lower()) else None


def _status_of(error: Any, text: str) -> int:
    code = str(error.get("code")) if isinstance(error, dict) else ""
    if re.fullmatch(r"[45]\d\d", code):
        return int(code)
    is_final = "invalid_request_error" in text or _BAD_KEY.search(text) or _FILTERED.search(text)
    return 400 if is_final else 502


def _message(error: Any) -> str:
    match error:
        case {"message": str(message), "metadata": {"raw": str(raw)}}:
            return f"{message}: {raw}"
        case {"error": inner} | {"message": inner} | {"detail": inner}:
            return _message(inner)
    return error if isinstance(error, str) else ""
