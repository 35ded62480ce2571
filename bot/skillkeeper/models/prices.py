"""What calls cost at list prices. It needs no key and loads no model."""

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
    from skillkeeper.models.hosted import litellm  # type: ignore[attr-defined]  # set up to stay offline

    facts = litellm.model_cost.get(name) or litellm.model_cost.get(name.partition("/")[2]) or {}
    if "input_cost_per_token" not in facts:
        return None
    return 1e6 * facts["input_cost_per_token"], 1e6 * facts.get("output_cost_per_token", 0)
