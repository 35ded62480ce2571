"""What calls cost at list prices. It needs no key and loads no model."""

import json
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from skillkeeper.config import ModelSpec
from skillkeeper.models.budget import Usage, usage_of
from skillkeeper.models.cli_endpoint import cli_usage
from skillkeeper.models.endpoint import LOCAL_PREFIX


def at_list_price(spec: ModelSpec, input_tokens: int, output_tokens: int) -> Usage:
    """One call, with no discount for a cached prefix."""
    if spec.cli:
        return cli_usage(spec, input_tokens, output_tokens)
    prices = spec.usd_per_million or _listed(spec.name)
    usd = (prices[0] * input_tokens + prices[1] * output_tokens) / 1e6 if prices else None
    return usage_of(input_tokens, output_tokens, usd)


def _listed(name: str) -> tuple[float, float] | None:
    if name.startswith(LOCAL_PREFIX):
        return None
    facts = _price_list().get(name) or _price_list().get(name.partition("/")[2]) or {}
    if "input_cost_per_token" not in facts:
        return None
    return 1e6 * facts["input_cost_per_token"], 1e6 * facts.get("output_cost_per_token", 0)


@cache
def _price_list() -> dict[str, dict[str, Any]]:
    """The file that litellm ships, read here because importing litellm takes seconds."""
    file = distribution("litellm").locate_file("litellm/model_prices_and_context_window_backup.json")
    return dict(json.loads(Path(str(file)).read_bytes()))
