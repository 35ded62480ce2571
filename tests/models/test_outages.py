"""Providers that fail, and replies that cannot be used."""

import json
import socket
import threading
import time

import pytest

from skillkeeper.config import BudgetConfig, ModelsConfig, ModelSpec
from skillkeeper.errors import BudgetError, OutsideError, ReplyError
from skillkeeper.models import endpoint
from skillkeeper.models.assumed_price import ASSUMED_PRICE, may_send_a_bill
from skillkeeper.models.budget import Budget
from skillkeeper.models.chat import Reply, TransientError
from skillkeeper.models.client import Models
from skillkeeper.models.unusable import UNUSABLE_IN_A_ROW
from skillkeeper.parallel import in_parallel
from skillkeeper.records import Record
from skillkeeper.templates import Prompt

OVERLOADED = TransientError("Overloaded", status=529)


class Count(Record):
    count: int


def reply(text="ok", **more):
    return Reply(message={"role": "assistant", "content": text}, input_tokens=10, output_tokens=10, **more)


class Provider:
    """Stands where litellm would, so that hundreds of calls take no time."""

    native_tools = True

    def __init__(self):
        self.script, self.sent, self.said, self.usd = lambda text: reply(), [], [], 0.001

    def worst_usd(self, input_tokens, output_tokens):
        return self.usd

    def complete(self, request):
        self.sent.append(text := request.messages[-1]["content"])
        if isinstance(answer := self.script(text), Exception):
            raise answer
        return answer

    def models(self, patience_s=0.1, name="openai/m", **caps):
        config = ModelsConfig(student=name, teacher=name, patience_s=patience_s)
        return Models(config, Budget(BudgetConfig(**caps)), self.said.append)


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setattr(endpoint, "_backend_for", lambda spec: made)
    return (made := Provider())


def say(models, text="Hello.", repeat=""):
    return models.chat("student", [{"role": "user", "content": str(text)}], repeat=str(repeat)).text


def outcome(call, *arguments):
    try:
        return call(*arguments)
    except ReplyError as error:
        return error.loss
    except OutsideError:
        return "given up"


def judge(models, text="These."):
    return models.ask("judge", Prompt("Count.", str(text)), Count).count


@pytest.mark.parametrize("call", [say, judge])
@pytest.mark.parametrize(
    ("bad", "loss", "tries"),
    [
        (reply(" \n"), "empty", 3),
        (reply('{"count": 1}', truncated=True), "cut_off", 1),
        (reply("", truncated=True), "cut_off", 1),
        (reply("No.", refused=True), "refused", 1),
    ],
)
def test_an_incomplete_reply_is_paid_for_but_not_returned_repaired_or_cached(
    provider, call, bad, loss, tries
):
    provider.script, models = lambda text: bad, provider.models()
    with pytest.raises(ReplyError) as raised:
        call(models)

    assert (raised.value.loss, models.budget.total.calls) == (loss, tries)
    assert ("max_tokens" in raised.value.remedy, "stronger" in str(raised.value)) == (
        loss == "cut_off",
        False,
    )
    provider.script = lambda text: reply('{"count": 2}')
    assert call(provider.models()) in (2, '{"count": 2}')


def test_a_repaired_reply_is_replayed_and_one_that_no_longer_fits_is_a_miss(provider):
    replies = iter(["Three.", '{"count": 3}', '{"count": 4}'])
    provider.script = lambda text: reply(next(replies))
    assert [judge(provider.models()) for _ in range(2)] == [3, 3]

    def is_even(parsed):
        if parsed.count % 2:
            raise ValueError("it is odd")

    assert provider.models().ask("judge", Prompt("Count.", "These."), Count, check=is_even).count == 4
    assert provider.sent[-1] == "These."


@pytest.mark.parametrize("stored", [b"{", b'{"message": 1}', reply("").model_dump_json().encode()])
def test_a_cached_reply_that_is_damaged_or_empty_is_a_miss(provider, monkeypatch, stored):
    monkeypatch.setattr("skillkeeper.cache.Cache.get", lambda *_: stored)
    assert say(provider.models()) == "ok"


@pytest.mark.parametrize(
    "bad", [reply(truncated=True), reply(refused=True), ReplyError("Long.", "Shorten.", "too_long")]
)
def test_what_a_case_can_cause_is_no_outage(provider, bad):
    provider.script, models = lambda text: bad, provider.models()
    assert len({outcome(say, models, number) for number in range(25)}) == 1
    assert not models.any_down


@pytest.mark.parametrize(
    ("call", "bad", "tries"),
    [(judge, reply("Looks fine."), 2), (judge, reply(truncated=True), 1), (say, reply(""), 3)],
)
def test_a_model_that_never_answers_usably_is_given_up_on(provider, call, bad, tries):
    provider.script, models = lambda text: bad, provider.models()
    assert [outcome(call, models, number) for number in range(40)][-1] == "given up"
    assert (len(provider.sent), models.any_down) == (tries * UNUSABLE_IN_A_ROW, True)


def test_one_bad_prompt_or_scattered_ones_end_nothing(provider):
    provider.script, models = lambda text: reply("" if "bad" in text else "ok"), provider.models()
    assert {outcome(say, models, "bad", repeat) for repeat in range(20)} == {"empty"}
    assert {outcome(say, models, f"{n} {'bad' * (n % 3)}") for n in range(40)} == {"empty", "ok"}


def test_a_greeting_may_be_cut_off(provider):
    provider.script = lambda text: reply("", truncated=True)
    for _ in range(2):
        provider.models().probe("student")
    assert len(provider.sent) == 1


def test_threads_wait_out_an_outage_together_and_one_tries_at_a_time(provider):
    all_sent, inside, peaks = threading.Barrier(6, timeout=20), [], []

    def script(text):
        if (number := len(provider.sent)) <= 6:
            all_sent.wait()
        elif number <= 10:
            inside.append(text)
            time.sleep(0.01)
            peaks.append(len(inside))
            inside.pop()
        return OVERLOADED if number <= 10 else reply()

    provider.script, models = script, provider.models(patience_s=10)
    assert in_parallel(lambda number: say(models, number), range(6), 6) == ["ok"] * 6
    assert (max(peaks), len(provider.sent)) == (1, 16)
    assert sum("waiting for `openai/m`" in each for each in provider.said) == 1


def test_an_outage_longer_than_the_patience_ends_the_run(provider):
    provider.script, models, started = lambda text: OVERLOADED, provider.models(0.2), time.monotonic()
    assert set(in_parallel(lambda n: outcome(say, models, n), range(30), 8)) == {"given up"}
    assert time.monotonic() - started > 0.15
    assert len(provider.sent) < 60


def test_a_wait_that_the_provider_names_holds_every_thread(provider):
    times = []

    def script(text):
        times.append(time.monotonic())
        return TransientError("Slow down", 0.15, status=429) if len(times) == 1 else reply()

    provider.script, models = script, provider.models(5)
    (first := threading.Thread(target=say, args=(models, "first"))).start()
    while not provider.said:
        time.sleep(0.005)
    say(models, "second")
    first.join()
    assert min(times[1:]) - times[0] >= 0.15


def test_a_wait_beyond_the_patience_is_not_begun(provider):
    provider.script = lambda text: TransientError("Come back tomorrow", 86_400, status=429)
    with pytest.raises(OutsideError, match="86,400 s"):
        say(provider.models(600))


@pytest.mark.parametrize("status", [500, 503])
def test_requests_that_always_break_the_server_cost_only_themselves(provider, status):
    provider.script = lambda text: TransientError("Oops", status=status) if text in ("0", "1") else reply()
    models = provider.models()
    for _ in range(2):
        assert in_parallel(lambda n: outcome(say, models, n), range(8), 4) == ["outage"] * 2 + ["ok"] * 6
    assert say(models, "later") == "ok"


def test_a_wrong_address_is_not_waited_for():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        spec = {"name": "openai/m", "api_base": f"http://127.0.0.1:{unanswered.getsockname()[1]}/v1"}
        models = Models(ModelsConfig(student=spec, patience_s=60), Budget(BudgetConfig()))
        models.has_native_tools("student")
        started = time.monotonic()
        with pytest.raises(OutsideError, match="not answering"):
            models.probe("student")
    assert time.monotonic() - started < 20


def test_a_server_that_restarts_is_waited_for(provider):
    answers = iter([reply(), *[TransientError("Refused", unreachable=True)] * 8, reply()])
    provider.script, models = lambda text: next(answers), provider.models()
    assert [say(models, number) for number in range(2)] == ["ok", "ok"]


@pytest.mark.parametrize(("where", "charged"), [("back-off", 0), ("call", 0.001)])
def test_a_stop_ends_every_wait_and_nothing_more_is_sent(provider, where, charged):
    """The cap has room for one call, so beside one that hangs the others wait for the budget."""
    released = threading.Event()
    models = provider.models(600, usd=0.0015)

    def script(text):
        threading.Timer(0.05, models.budget.stop.set).start()
        return TransientError("Slow down", 500) if where == "back-off" else released.wait(30) and reply()

    provider.script, started = script, time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        in_parallel(lambda number: say(models, number), range(20), 1 if where == "back-off" else 12)
    assert (len(provider.sent), models.budget.at_most.usd) == (1, charged)
    assert time.monotonic() - started < 10
    released.set()


def test_no_queued_job_starts_after_an_error():
    failed, started = threading.Event(), []

    def job(number):
        started.append(number)
        if number == 1:
            threading.Timer(0.05, failed.set).start()
            raise LookupError
        failed.wait(20)

    with pytest.raises(LookupError):
        in_parallel(job, range(50), 2)
    assert sorted(started) == [0, 1]


def test_a_remote_model_with_no_price_is_held_to_the_dollar_cap(provider):
    provider.usd, models = None, provider.models(usd=0.63)
    with pytest.raises(BudgetError, match="usd_per_million"):
        in_parallel(lambda number: say(models, number), range(100), 8)

    assert 0 < models.budget.total.usd == pytest.approx(len(provider.sent) * ASSUMED_PRICE.usd(10, 10))
    assert ["no known price" in each for each in provider.said] == [True]


@pytest.mark.parametrize(
    ("name", "api_base", "bills"),
    [
        ("openai/m", None, True),
        ("openai/m", "https://localhost.example.invalid/v1", True),
        ("openrouter/a/b", "http://127.0.0.1:8000", True),
        ("openai/m", "http://localhost:8000/v1", False),
        ("openai/m", "http://[::1]:8000/v1", False),
        ("ollama/m", None, False),
    ],
)
def test_which_models_may_send_a_bill(name, api_base, bills):
    assert may_send_a_bill(ModelSpec(name=name, api_base=api_base)) == bills


def test_a_picture_is_not_reserved_by_its_bytes(provider, monkeypatch):
    monkeypatch.setattr(provider, "worst_usd", lambda sent, received: sent * 1e-6)
    provider.script = lambda parts: reply(json.dumps({"count": len(parts)}))
    asked = Prompt("Count.", "These.", images=("data:image/png;base64," + "A" * 100_000,))
    assert provider.models(usd=0.01).ask("judge", asked, Count).count == 2
