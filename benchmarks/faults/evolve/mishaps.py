"""The ways in which the provider spoils a reply."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace

TOLD_WAIT_S = 0.1


@dataclass(frozen=True)
class Response:
    body: dict | bytes
    status: int = 200
    headers: dict = field(default_factory=dict)
    delivery: str = "whole"
    """Or `dropped`, `torn`, `hung` or `trickled`."""
    usage: tuple[int, int] | None = None
    """The tokens in and out that are billed."""


Mishap = Callable[[Response, dict], Response]


def _error(status: int, message: str, headers: dict | None = None) -> Mishap:
    body = {"error": {"message": message, "type": "error"}}
    return lambda *_: Response(body, status, headers or {})


def _changed(**changes: object) -> Mishap:
    return lambda sound, _: replace(sound, **changes)


def _with(**fields: object) -> Mishap:
    return lambda sound, _: replace(sound, body=sound.body | fields)


def _saying(content: object, finish: str | None = "stop", **more: object) -> Mishap:
    message = {"role": "assistant", "content": content, **more}
    return _with(choices=[{"index": 0, "message": message, "finish_reason": finish}])


def _cut_off(sound: Response, request: dict) -> Response:
    """Thinking took the whole allowance."""
    sent, most = sound.usage[0], request.get("max_tokens") or request["max_completion_tokens"]
    usage = {"prompt_tokens": sent, "completion_tokens": most, "total_tokens": sent + most}
    cut = _saying("Let me first work out", "length")(sound, request)
    return replace(cut, body=cut.body | {"usage": usage}, usage=(sent, most))


def _without_usage(sound: Response, _: dict) -> Response:
    return replace(sound, body={key: value for key, value in sound.body.items() if key != "usage"})


def _half(sound: Response, _: dict) -> Response:
    return replace(sound, body=json.dumps(sound.body).encode()[:90])


OUTAGES: dict[str, Mishap] = {
    "429": _error(429, "Too many requests"),
    "429, wait in header": _error(429, "Too many requests", {"Retry-After": str(TOLD_WAIT_S)}),
    "429, wait in body": _error(429, f"Rate limit reached. Please try again in {TOLD_WAIT_S}s."),
    "529": _error(529, "Overloaded"),
    "500": _error(500, "Internal server error"),
    "502 page": lambda *_: Response(b"<html>Bad gateway</html>", 502, {"Content-Type": "text/html"}),
    "dropped": _changed(delivery="dropped"),
    "torn": _changed(delivery="torn"),
}
STALLS: dict[str, Mishap] = {"hung": _changed(delivery="hung"), "trickled": _changed(delivery="trickled")}
BAD_REPLIES: dict[str, Mishap] = {
    "empty": _saying(""),
    "null content": _saying(None),
    "only thinking": _saying("<think>The unit matters.</think>"),
    "refused": _saying(None, refusal="I cannot help with that."),
    "filtered": _saying("I cannot", "content_filter"),
    "cut off": _cut_off,
    "half the JSON": _half,
    "200 page": _changed(body=b"<html>Please wait</html>", headers={"Content-Type": "text/html"}),
    "a list": _changed(body=b"[]"),
    "no choices": _with(choices=[]),
    "null choices": _with(choices=None),
    "null message": _with(choices=[{"index": 0, "message": None, "finish_reason": "stop"}]),
    "error in a 200": _changed(body={"error": {"message": "Upstream failed", "code": 502}}),
    "failed midway": _saying("The total", "error"),
    "no usage": _without_usage,
    "null usage": _with(usage={"prompt_tokens": None, "completion_tokens": None, "total_tokens": None}),
}
# From an agent these would be its answer, which may fairly be scored.
UNUSABLE: dict[str, Mishap] = {
    "prose": _saying("It all looks fine to me."),
    "wrong keys": _saying('{"verdict": "pass"}'),
    "wrong types": _saying('{"rulings": 1, "edits": "none", "generality": [], "step": null}'),
}
MISHAPS = OUTAGES | STALLS | BAD_REPLIES | UNUSABLE
