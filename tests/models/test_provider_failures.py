"""Each failure is worded as its provider words it."""

import json
import socket
import time
from email.utils import formatdate

import pytest

from skillkeeper.config import ModelSpec
from skillkeeper.errors import OutsideError, ReplyError, UsageError
from skillkeeper.models.chat import Request, TransientError
from skillkeeper.models.hosted import HostedBackend, exchange
from skillkeeper.models.hosted.waits import wait_asked
from skillkeeper.models.keys import key_for
from support.providers import HangUp, Raw, Trickle, chat, responses
from support.wire import ANTHROPIC, CHAT, GEMINI, HELLO, OLLAMA, OPENROUTER, RESPONSES

EVERY_API = [CHAT, OPENROUTER, ANTHROPIC, RESPONSES, GEMINI, OLLAMA]
QUOTA = "You exceeded your current quota, please check your plan and billing details."


def error(status, message, headers=None, /, **fields):
    return Raw(status, {"error": {"message": message, **fields}}, headers or {})


@pytest.mark.parametrize("name", EVERY_API)
@pytest.mark.parametrize(
    ("reply", "wait", "billed"),
    [
        (error(529, "Overloaded", type="overloaded_error"), None, False),
        (Raw(502, "<html>Bad gateway</html>", {"Retry-After": "12"}), 12, False),
        (error(429, "Rate limit reached on tokens per min. Please try again in 6.2s."), 6.2, False),
        (error(429, QUOTA, status="RESOURCE_EXHAUSTED", details=[{"retryDelay": "34s"}]), 34, False),
        (error(200, "Provider returned error", code=429, metadata={"retry_after_seconds": 7}), 7, False),
        (error(200, "Overloaded", type="overloaded_error"), None, False),
        (Raw(200, "<html>Sign in</html>"), None, True),
        (HangUp(), None, True),
    ],
)
def test_what_may_pass_is_transient_and_tried_once(provider, name, reply, wait, billed):
    with pytest.raises(TransientError) as raised:
        provider.answer(reply, name)
    assert (raised.value.retry_after_s, raised.value.may_be_billed) == (wait, billed)
    assert (len(provider.requests), raised.value.unreachable) == (1, False)


@pytest.mark.parametrize(
    ("name", "body"),
    [
        (CHAT, chat("Half an ans", "error")),
        (CHAT, chat("Half an ans", "insufficient_system_resource")),
        (OPENROUTER, chat("Half an ans", "error")),
        (RESPONSES, responses("Half", status="failed", error={"code": "server_error", "message": "Sorry"})),
    ],
)
def test_a_reply_that_ends_in_an_error_is_no_answer_but_is_paid_for(provider, name, body):
    with pytest.raises(TransientError) as raised:
        provider.answer(Raw(200, body), name, usd_per_million=(1e6, 0))
    assert raised.value.spent.usd == 100


@pytest.mark.parametrize(
    ("headers", "text", "wait"),
    [
        ({}, "Please try again in 1m26.4s. Visit", 86.4),
        ({}, "Please try again in 120ms.", 0.12),
        ({}, "Please retry after 20 seconds.", 20),
        ({}, "Try again in 2 minutes", 120),
        ({}, 'Please retry in 34.5s. "retryDelay": "34s"', 34.5),
        ({}, json.dumps({"raw": json.dumps({"retryDelay": "9s"})}), 9),
        ({}, json.dumps({"metadata": {"headers": {"Retry-After": "30"}}}), 30),
        ({}, json.dumps({"metadata": {"headers": {"X-RateLimit-Reset": "1800000045000"}}}), 45),
        ({"x-ratelimit-remaining": "0", "x-ratelimit-reset": "1800000050"}, "", 50),
        ({"x-ratelimit-remaining": "9", "x-ratelimit-reset": "1800000050"}, "", None),
        ({"retry-after-ms": "1500", "retry-after": "2"}, "", 1.5),
        ({"retry-after": formatdate(1_800_000_100, usegmt=True)}, "", 100),
        ({"retry-after": "inf"}, "Try again in 3 steps, or in a moment.", None),
    ],
)
def test_the_wait_is_read_wherever_it_is_given(monkeypatch, headers, text, wait):
    monkeypatch.setattr(time, "time", lambda: 1_800_000_000)
    assert wait_asked(headers, text) == pytest.approx(wait)


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        (ANTHROPIC, error(400, "prompt is too long: 250000 tokens > 200000 maximum")),
        (ANTHROPIC, error(400, "input length and `max_tokens` exceed context limit: 198000 + 8192")),
        (ANTHROPIC, Raw(413, "<html>Too big</html>")),
        (CHAT, error(400, "Too much.", code="context_length_exceeded")),
        (CHAT, error(429, "Request too large for m on tokens per min (TPM): Limit 30000, Requested 41000.")),
        (RESPONSES, error(400, "Your input exceeds the context window of this model.")),
        (OPENROUTER, error(200, "Provider returned error", code=400, metadata={"raw": "prompt is too long"})),
        (GEMINI, error(400, "The input token count (9) exceeds the maximum number of tokens allowed (8).")),
        (OLLAMA, Raw(500, {"error": "the input length exceeds the context length"})),
    ],
)
def test_a_request_that_is_too_long_is_no_outage(provider, name, reply):
    with pytest.raises(ReplyError) as raised:
        provider.answer(reply, name)
    assert raised.value.loss == "too_long"


@pytest.mark.parametrize(
    ("name", "reply"),
    [
        (ANTHROPIC, error(400, "Your credit balance is too low to access the Anthropic API.")),
        (CHAT, error(429, QUOTA, {"Retry-After": "1"}, code="insufficient_quota")),
        (RESPONSES, error(429, QUOTA)),
        (OPENROUTER, error(402, "This request requires more credits, or fewer max_tokens.")),
        (OPENROUTER, error(200, "No money", code=402)),
    ],
)
def test_an_empty_account_is_told_to_add_credit(provider, name, reply):
    with pytest.raises(OutsideError, match="Add credit") as raised:
        provider.answer(reply, name)
    assert type(raised.value) is OutsideError


def test_a_filtered_prompt_is_a_refusal_and_not_a_bad_key(provider):
    quoting = {"flagged_input": "What is my credit balance?"}
    with pytest.raises(ReplyError) as raised:
        provider.answer(error(403, "Your input was flagged.", metadata=quoting), OPENROUTER)
    assert raised.value.loss == "refused"


@pytest.mark.parametrize("name", [CHAT, ANTHROPIC])
@pytest.mark.parametrize(
    "trickle", [Trickle(), Trickle(b"HTTP/1.1 200 OK\r\nX-Slow: ")], ids=["body", "header"]
)
def test_the_timeout_bounds_a_call_whose_reply_trickles(provider, name, trickle):
    provider.answer("Warm.", name)
    with pytest.raises(TransientError, match="timeout_s") as raised:
        provider.answer(trickle, name, timeout_s=0.2)
    assert raised.value.may_be_billed
    assert trickle != Trickle() or provider.hung_up.wait(2)


def test_a_closed_port_is_unreachable_and_a_bad_address_is_the_users():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = "{}:{}".format(*unheard.getsockname())
        with pytest.raises(TransientError) as raised:
            HostedBackend(ModelSpec(name=CHAT, api_base=f"http://{address}")).complete(Request(HELLO, 16))
    assert (raised.value.unreachable, raised.value.may_be_billed) == (True, False)
    with pytest.raises(UsageError, match="not an address"):
        HostedBackend(ModelSpec(name=CHAT, api_base=address))


def test_a_setting_that_the_model_lacks_is_named_before_anything_is_sent(provider):
    with pytest.raises(UsageError, match="reasoning_effort") as raised:
        provider.answer("ok", "openai/gpt-4o", reasoning_effort="low")
    assert ("drop_params" in str(raised.value), provider.requests) == (False, [])


@pytest.mark.parametrize("value", ["", " \n"])
def test_an_empty_secret_is_called_empty(provider, monkeypatch, value):
    monkeypatch.setenv("ANTHROPIC_API_KEY", value)
    with pytest.raises(UsageError, match="ANTHROPIC_API_KEY is empty"):
        HostedBackend(ModelSpec(name=ANTHROPIC))
    assert provider.answer("This endpoint needs none.", ANTHROPIC).text
    with pytest.raises(UsageError, match="ANTHROPIC_API_KEY is empty"):
        provider.answer(error(401, "invalid x-api-key"), ANTHROPIC)


def test_the_key_is_the_one_named_and_is_never_echoed(provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "usual\n")
    monkeypatch.setenv("GATEWAY", "sesame")
    for variable in (None, "GATEWAY", ""):
        provider.answer("ok", api_key_env=variable)
    assert provider.keys == ["Bearer usual", "Bearer sesame", "Bearer none"]
    with pytest.raises(UsageError, match="no <secret> here"):
        provider.answer(error(401, "no sesame here"), api_key_env="GATEWAY")


@pytest.mark.parametrize(
    ("base", "variable", "sent"),
    [
        ("https://models.invalid", None, "usual"),
        ("http://localhost:1", None, "usual"),
        ("http://models.invalid", None, "none"),
        ("http://models.invalid", "OPENAI_API_KEY", "usual"),
    ],
)
def test_a_key_crosses_a_network_in_the_clear_only_when_named(monkeypatch, base, variable, sent):
    monkeypatch.setenv("OPENAI_API_KEY", "usual")
    assert key_for(ModelSpec(name=CHAT, api_base=base, api_key_env=variable), CHAT, "openai").value == sent


def test_a_missing_file_of_certificates_is_named(provider, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    monkeypatch.setattr(exchange, "_handler", exchange._handler.__wrapped__)
    with pytest.raises(UsageError, match="SSL_CERT_FILE"):
        provider.backend(CHAT).complete(Request(HELLO, 100))
