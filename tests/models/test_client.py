import threading
import time
from email.utils import formatdate

import pytest

from skillkeeper.config import BudgetConfig, ModelsConfig, ModelSpec
from skillkeeper.errors import BudgetError, OutsideError, ReplyError, UsageError
from skillkeeper.models.budget import Budget
from skillkeeper.models.call_cost import at_list_price
from skillkeeper.models.client import Models, UnusableReplyError
from skillkeeper.models.hosted import litellm
from skillkeeper.models.structured import json_in
from skillkeeper.parallel import in_parallel
from skillkeeper.records import Record
from skillkeeper.retry_after import retry_after
from skillkeeper.templates import Prompt
from support.server import Refusal, text_of

HELLO = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello."}]


class Count(Record):
    count: int


def models_for(server, budget=None, concurrency=8, **spec):
    student = {"name": "openai/scripted", "api_base": server.url, **spec}
    return Models(
        ModelsConfig(student=student, teacher=student, concurrency=concurrency, patience_s=1),
        Budget(budget or BudgetConfig()),
    )


def in_turn(*replies):
    remaining = iter(replies)
    return lambda request: next(remaining)


def test_the_repeat_is_in_the_cache_key_and_a_replay_is_free(server):
    server.script = in_turn("one", "two")
    assert [models_for(server).chat("student", HELLO, repeat=n).text for n in "121"] == ["one", "two", "one"]

    replaying = models_for(server)
    replaying.chat("student", HELLO, repeat="2")
    assert replaying.budget.total.calls == 0


def test_tokens_and_cost_are_kept_by_role(server):
    server.script = lambda request: "x" * 400
    models = models_for(server, usd_per_million=(1000, 0))
    for role, repeat in (("student", "1"), ("student", "2"), ("judge", "3")):
        models.chat(role, HELLO, repeat=repeat)

    student, judge = (models.budget.by_role[role] for role in ("student", "judge"))
    assert (student.calls, student.input_tokens, student.usd) == (2, 8, pytest.approx(0.008))
    assert judge.calls == 1


def test_an_invalid_reply_gets_one_repair(server):
    server.script = in_turn('{"count": "many"}', 'Sorry:\n```json\n{"count": 3}\n```')

    assert models_for(server).ask("writer", Prompt("Count.", "These."), Count).count == 3
    assert "count: Input should be a valid integer" in text_of(server.requests[1])


def test_a_second_invalid_reply_is_an_error(server):
    server.script = lambda request: "I cannot."
    with pytest.raises(UnusableReplyError, match="no JSON"):
        models_for(server).ask("writer", Prompt("Count.", "These."), Count)
    assert len(server.requests) == 2


@pytest.mark.parametrize("wrapping", ["%s", "Here: %s. Done {x}", "Of {these}:\n```json\n%s\n```"])
def test_json_is_found_inside_prose(wrapping):
    assert json_in(wrapping % '{"a": "```json {}"}') == {"a": "```json {}"}


@pytest.mark.parametrize("name", ["openai/scripted", "anthropic/claude-haiku-4-5"])
def test_retry_after_is_read(server, name):
    server.script = in_turn(Refusal(429, headers={"Retry-After": "37"}))
    with pytest.raises(OutsideError, match="a wait of 37 s"):
        models_for(server, name=name, api_base=server.site).chat("student", HELLO)


def test_retry_after_may_be_a_date():
    assert retry_after({"retry-after": formatdate(time.time() + 100, usegmt=True)}) == pytest.approx(
        100, abs=5
    )
    assert retry_after({"retry-after": "soon"}) is None


def test_one_lost_call_is_not_an_outage_but_many_are(server):
    server.script = lambda request: Refusal(400)
    models, errors = models_for(server), []
    for repeat in range(7):
        calls = len(server.requests)
        with pytest.raises(OutsideError) as raised:
            models.chat("student", HELLO, repeat=str(repeat))
        errors.append(type(raised.value))

    assert errors == [ReplyError] * 5 + [OutsideError] * 2
    assert len(server.requests) == calls


def test_a_refused_key_is_not_retried_or_echoed(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-real-key-1234")
    server.script = lambda request: Refusal(401, "bad key not-a-real-key-1234")
    with pytest.raises(UsageError, match="refused the key") as raised:
        models_for(server).chat("student", HELLO)

    assert "1234" not in str(raised.value)
    assert len(server.requests) == 1


def test_concurrency_is_bounded_and_used(server):
    three_at_once, inside, peaks = threading.Barrier(3, timeout=20), [], []

    def script(request):
        inside.append(1)
        three_at_once.wait()
        peaks.append(len(inside))
        time.sleep(0.02)
        inside.pop()
        return "ok"

    server.script = script
    models = models_for(server, concurrency=3)
    in_parallel(lambda n: models.chat("student", HELLO, repeat=str(n)), range(9), 9)
    assert max(peaks) == 3


@pytest.mark.parametrize(
    ("budget", "prices", "spent", "cap"),
    [
        (BudgetConfig(usd=0.5), (0, 1000), "usd", 0.5),
        (BudgetConfig(monthly_usd=0.5), (0, 1000), "usd", 0.5),
        (BudgetConfig(tokens=1400), None, "tokens", 1400),
    ],
)
def test_parallel_calls_cannot_overrun_a_cap(server, budget, prices, spent, cap):
    server.script = lambda request: time.sleep(0.05) or "x" * 380
    models = models_for(server, budget, concurrency=16, max_tokens=100, usd_per_million=prices)
    with pytest.raises(BudgetError):
        in_parallel(lambda n: models.chat("student", HELLO, repeat=str(n)), range(40), 16)

    assert cap * 0.4 < getattr(models.budget.total, spent) <= cap


def test_claude_gets_a_cache_marker_and_cached_tokens_cost_less(server):
    models = models_for(server, name="anthropic/claude-haiku-4-5", api_base=server.site)
    reply = models.chat("student", HELLO)

    assert server.requests[0]["system"][-1]["cache_control"] == {"type": "ephemeral"}
    assert reply.usd == pytest.approx(1000 * 1e-6 + 10_000 * 1e-7 + 100 * 5e-6)


def test_an_unusable_reply_is_not_replayed_and_half_a_surrogate_is_sent_as_text(server):
    server.script = in_turn("No.", "No.", {"count": 1})
    asked = Prompt("Count.", "A file named \udce9.")
    with pytest.raises(UnusableReplyError):
        models_for(server).ask("writer", asked, Count)
    assert models_for(server).ask("writer", asked, Count).count == 1


def test_a_call_that_timed_out_counts_against_the_caps(server):
    released = threading.Event()
    server.script = lambda request: released.wait(20) and "late"
    models = models_for(
        server, BudgetConfig(usd=0.15), max_tokens=100, usd_per_million=(0, 1000), timeout_s=0.2
    )
    with pytest.raises(BudgetError):
        models.chat("student", HELLO)
    released.set()
    assert (models.budget.total.usd, models.budget.at_most.usd) == (0, 0.1)


@pytest.mark.parametrize("name", ["anthropic/claude-haiku-4-5", "gpt-4o-mini"])
def test_list_prices_are_those_that_litellm_charges(name):
    charged = sum(litellm.cost_per_token(name, prompt_tokens=3000, completion_tokens=200))
    assert at_list_price(ModelSpec(name=name), 3000, 200).usd == pytest.approx(charged) != 0
