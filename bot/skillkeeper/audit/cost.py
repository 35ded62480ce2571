"""What an audit with a model is likely to cost, told from the size of what it has to read."""

from collections.abc import Sequence

from skillkeeper.audit.reading import FilePart
from skillkeeper.config import Config
from skillkeeper.models.budget import Usage
from skillkeeper.models.call_cost import at_list_price
from skillkeeper.models.call_limits import reply_limit, thinking_tokens
from skillkeeper.models.client import Models
from skillkeeper.tokens import estimate_tokens

USUAL_TURNS = 4
PROMPT_TOKENS, PROMPT_BYTES = 4000, 16_000
"""Instructions, lessons and the output of commands."""
REPLY_TOKENS = 1200

PartBatches = Sequence[Sequence[FilePart]]


def draws_on_bank(config: Config) -> bool:
    return config.stages.experience and config.experience.audit


def expected_cost(config: Config, sittings: PartBatches) -> Usage:
    writer, reviewer = config.models.of("writer"), config.models.of("reviewer")
    total = at_list_price(writer, PROMPT_TOKENS, 100) if sittings and draws_on_bank(config) else Usage()
    for parts in sittings:
        read = PROMPT_TOKENS + sum(estimate_tokens(part.text) for part in parts)
        total = total.plus(at_list_price(writer, read, REPLY_TOKENS), USUAL_TURNS)
        total = total.plus(at_list_price(reviewer, 2 * PROMPT_TOKENS, REPLY_TOKENS))
    return total


def largest_call(models: Models, sittings: PartBatches) -> Usage:
    """A call is made only if its worst case fits, so a skill needs this much beyond what it will spend."""
    return models.estimate("writer", _most_sent(sittings), reply_limit(models.config.of("writer")))


def headroom(config: Config, sittings: PartBatches) -> Usage:
    """`largest_call` at list prices, for a forecast, which has no key and loads no model."""
    writer = config.models.of("writer")
    return at_list_price(writer, _most_sent(sittings), reply_limit(writer) - thinking_tokens(writer))


def _most_sent(sittings: PartBatches) -> int:
    return PROMPT_BYTES + max(map(_bytes, sittings))


def _bytes(parts: Sequence[FilePart]) -> int:
    """The budget reserves a token for each."""
    return sum(len(part.text.encode(errors="replace")) for part in parts)
