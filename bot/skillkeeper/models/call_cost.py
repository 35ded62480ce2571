"""What one call counts for against the budget, before it is made. It needs no key and loads no model."""

from skillkeeper.config import ModelSpec
from skillkeeper.models.budget import Usage, usage_of
from skillkeeper.models.call_limits import thinking_tokens
from skillkeeper.models.price import price_of


def at_list_price(spec: ModelSpec, input_tokens: int, answer_tokens: int) -> Usage:
    """One call, with its thinking, and with no discount for a cached prefix."""
    if spec.cli:
        return cli_usage(spec, input_tokens, answer_tokens)
    output_tokens = answer_tokens + thinking_tokens(spec)
    price = price_of(spec, input_tokens)
    return usage_of(input_tokens, output_tokens, price.usd(input_tokens, output_tokens) if price else None)


def cli_usage(
    spec: ModelSpec, input_tokens: int, output_tokens: int, billed_usd: float | None = None
) -> Usage:
    """One launch of an agent CLI. On a subscription it costs no dollars, and is capped as a call."""
    price = price_of(spec)
    usd = price.usd(input_tokens, output_tokens) if price else billed_usd
    return Usage(calls=1, cli_calls=1, input_tokens=input_tokens, output_tokens=output_tokens, usd=usd or 0)
