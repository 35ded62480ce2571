"""What to assume of a model that has no known price."""

import os
from ipaddress import ip_address
from urllib.parse import urlsplit

from skillkeeper.config import ModelSpec
from skillkeeper.models.price import Price

# It is meant to be too high: five times a mid-range model's price.
ASSUMED_PRICE = Price(15.0, 75.0)
_SELF_HOSTED = {"local", "ollama", "ollama_chat", "hosted_vllm", "vllm", "lm_studio", "llamafile"}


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
