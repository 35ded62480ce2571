"""What to assume of a model that has no known price."""

import os
from ipaddress import ip_address
from urllib.parse import urlsplit

from skillkeeper.config import ModelSpec

# Dollars for a million tokens in and out. It is meant to be too high: five times a mid-range model's price.
ASSUMED_PRICE = (15.0, 75.0)
_SELF_HOSTED = {"local", "ollama", "ollama_chat", "hosted_vllm", "vllm", "lm_studio", "llamafile"}


def assumed_usd(input_tokens: int, output_tokens: int) -> float:
    return (ASSUMED_PRICE[0] * input_tokens + ASSUMED_PRICE[1] * output_tokens) / 1e6


def may_send_a_bill(spec: ModelSpec) -> bool:
    """OpenRouter does, through whichever proxy it is reached."""
    provider = spec.name.partition("/")[0]
    if provider in _SELF_HOSTED:
        return False
    named = (os.environ.get(f"{provider.upper()}_{key}") for key in ("BASE_URL", "API_BASE"))
    return provider == "openrouter" or not _is_loopback(spec.api_base or next(filter(None, named), ""))


def _is_loopback(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        return host == "localhost" or ip_address(host).is_loopback or ip_address(host).is_unspecified
    except ValueError:
        return False
