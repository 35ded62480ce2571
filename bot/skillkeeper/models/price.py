"""What a model's tokens cost."""

import re
from dataclasses import dataclass
from typing import Self

from skillkeeper.config import ModelSpec
from skillkeeper.models.catalogue import Facts, facts_of

# Not the prices of batches, priority or long-lived caches, which no call asks for.
_RATE = re.compile(
    r"(?P<side>input_cost_per_token|cache_creation_input_token_cost|output_cost_per(?:_reasoning)?_token)"
    r"(?:_above_(?P<thousands>\d+)k_tokens)?"
)
_MOST_OUTPUT_TO_INPUT = 10


@dataclass(frozen=True)
class Price:
    """Dollars for a million tokens."""

    input: float
    output: float

    @classmethod
    def implied_by(cls, usd: float, input_tokens: int, output_tokens: int) -> Self:
        """The most that each side can cost, given one bill, if output costs one to ten times as much."""
        ratio = _MOST_OUTPUT_TO_INPUT
        return cls(
            1e6 * usd / (input_tokens + output_tokens),
            1e6 * usd * ratio / (input_tokens + ratio * output_tokens),
        )

    def usd(self, input_tokens: int, output_tokens: int) -> float:
        return (self.input * input_tokens + self.output * output_tokens) / 1e6

    def at_least(self, other: "Price | None") -> "Price":
        return Price(max(self.input, other.input), max(self.output, other.output)) if other else self


def price_of(spec: ModelSpec, input_tokens: int = 0, *, dearest: bool = False) -> Price | None:
    """For a prompt of this length. `dearest` allows for all of it being written to the provider's cache."""
    if spec.usd_per_million:
        return Price(*spec.usd_per_million)
    rates = _rates(facts_of(spec), input_tokens)
    if "input_cost_per_token" not in rates:
        return None
    return Price(
        max(rates["input_cost_per_token"], dearest * rates.get("cache_creation_input_token_cost", 0)),
        max(rates.get("output_cost_per_token", 0), rates.get("output_cost_per_reasoning_token", 0)),
    )


def _rates(facts: Facts, input_tokens: int) -> dict[str, float]:
    """Long prompts cost more, which the list says either in a key's name or in a table of tiers."""
    tiers = (tier for tier in facts.get("tiered_pricing", ()) if tier.get("range", [0])[0] <= input_tokens)
    rates: dict[str, float] = {}
    for table in (facts, *tiers):
        for name, value in table.items():
            if (rate := _RATE.fullmatch(name)) and 1000 * int(rate["thousands"] or 0) <= input_tokens:
                rates[rate["side"]] = max(rates.get(rate["side"], 0), 1e6 * value)
    return rates
