import re
from pathlib import Path

import pytest

from skillkeeper.config import ModelSpec
from skillkeeper.models.call_cost import at_list_price
from skillkeeper.models.call_limits import reply_limit, time_limit_s
from skillkeeper.models.catalogue import facts_of
from skillkeeper.models.chat import Request
from skillkeeper.models.hosted import litellm
from skillkeeper.models.price import price_of
from skillkeeper.records import digest
from support.providers import RECEIVED, SENT, Raw, chat
from support.wire import ANTHROPIC, CHAT, HELLO, OPENROUTER, RESPONSES

ROOT = Path(__file__).parents[2]


def billed(**usage):
    return Raw(200, chat("ok", usage={"prompt_tokens": SENT, "completion_tokens": RECEIVED, **usage}))


@pytest.mark.parametrize(
    ("settings", "limits"),
    [
        ({"name": ANTHROPIC}, (32_000, 600)),
        ({"name": ANTHROPIC, "max_tokens": 8192, "timeout_s": 300}, (8192, 300)),
        ({"name": ANTHROPIC, "reasoning_effort": "none"}, (8192, 300)),
        ({"name": "anthropic/claude-haiku-4-5"}, (8192, 300)),
        ({"name": "anthropic/claude-haiku-4-5", "reasoning_effort": "low"}, (32_000, 600)),
        ({"name": "openrouter/anthropic/claude-opus-5.5"}, (32_000, 600)),
        ({"name": RESPONSES}, (32_000, 600)),
        ({"name": "openai/gpt-5.4"}, (8192, 300)),
        ({"name": CHAT}, (8192, 300)),
    ],
)
def test_a_model_that_thinks_gets_room_and_time(provider, settings, limits):
    spec = provider.spec(**settings)
    assert (reply_limit(spec), time_limit_s(spec)) == limits


def test_room_to_think_leaves_room_for_the_prompt(provider):
    provider.models = [{"id": "maker/model", "context_length": 32_768, "supported_parameters": ["reasoning"]}]
    assert reply_limit(provider.spec(OPENROUTER)) == 16_384


def test_the_forecast_allows_for_thinking():
    specs = [ModelSpec(name=ANTHROPIC, reasoning_effort=effort) for effort in ("none", "low", None, "max")]
    assert [at_list_price(spec, 1000, 300).output_tokens for spec in specs] == [300, 800, 2300, 8300]


@pytest.mark.parametrize("name", ["gpt-6.1-terra", "anthropic/claude-haiku-5-5", "dashscope/qwen-flash"])
@pytest.mark.parametrize("sent", [3000, 400_000])
def test_a_long_prompt_is_priced_as_litellm_charges_it(name, sent):
    charged = sum(litellm.cost_per_token(name, prompt_tokens=sent, completion_tokens=200))
    assert price_of(ModelSpec(name=name), sent).usd(sent, 200) == pytest.approx(charged) != 0


@pytest.mark.parametrize("name", [CHAT, OPENROUTER])
@pytest.mark.parametrize(
    ("usage", "usd"),
    [
        ({"cost": 0.02}, 0.02),
        ({"cost": 0}, 0),
        ({"cost": 0.001, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.02}}, 0.021),
        ({"cost": -3}, None),
        ({}, None),
    ],
)
def test_the_cost_that_a_provider_reports_is_taken(provider, name, usage, usd):
    assert provider.answer(billed(**usage), name).usd == pytest.approx(usd)


def test_one_bill_bounds_the_later_calls_of_a_model_with_no_price(provider):
    provider.script = lambda request: billed(cost=SENT * 3e-6 + RECEIVED * 15e-6)
    backend = provider.backend()
    assert backend.worst_usd(1, 1) is None
    backend.complete(Request(HELLO, 99))
    assert 3 <= backend.worst_usd(10**6, 0) <= 30
    assert 15 <= backend.worst_usd(0, 10**6) <= 150


def test_openrouters_list_is_read_once_from_the_configured_endpoint(provider):
    provider.models = [
        {"id": "maker/model", "pricing": {"prompt": "0.000003", "completion": "0.000015"}},
        {"id": "openrouter/auto", "pricing": {"prompt": "-1", "completion": "-1"}},
    ]
    assert provider.backend(OPENROUTER).worst_usd(10**6, 10**6) == pytest.approx(18)
    assert at_list_price(provider.spec(f"{OPENROUTER}:nitro"), 10**6, 0).usd == pytest.approx(3)
    assert price_of(provider.spec("openrouter/openrouter/auto")) is None
    assert provider.paths == ["/models"]


def test_settings_that_are_unset_change_no_fingerprint():
    before = {"name": CHAT, "api_base": None, "temperature": None, "max_tokens": 8192, "timeout_s": 300.0}
    assert digest(ModelSpec(name=CHAT)) == digest(before | {"actions": "auto", "usd_per_million": None})


def test_no_page_or_template_names_a_model_that_is_being_retired():
    pages = [ROOT / "README.md", ROOT / "action.yml", *(ROOT / "docs").glob("*.md")]
    text = "\n".join(page.read_text() for page in (*pages, *(ROOT / "skills_repo_template").glob("*.toml")))
    names = set(re.findall(r"\b(?:claude|gpt|gemini)-[\w.-]*\w", text))
    endings = {name: facts_of(ModelSpec(name=name)).get("deprecation_date") for name in names}
    assert "claude-sonnet-5" in endings
    assert {name: end for name, end in endings.items() if end} == {}


@pytest.mark.parametrize(
    "settings",
    [
        {"name": "codex", "reasoning_effort": "low"},
        {"name": "local/small", "api_key_env": "KEY"},
        {"name": CHAT, "context_tokens": 9000},
    ],
)
def test_a_setting_that_would_do_nothing_is_refused(settings):
    with pytest.raises(ValueError, match="effect"):
        ModelSpec(**settings)
