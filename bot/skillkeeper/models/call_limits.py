"""How much a call may write and think, and how long it may take. It needs no key and loads no model."""

from skillkeeper.config import ModelSpec
from skillkeeper.models.catalogue import facts_of, thinks

THINKER_MAX_TOKENS = 32_000
THINKER_TIMEOUT_S = 600
# Allowances for one call, by effort. They are not measured, and only forecasts rest on them.
_THINKING_TOKENS = {"minimal": 100, "low": 500, "medium": 1500, "high": 3000, "xhigh": 6000, "max": 8000}
_USUAL_THINKING_TOKENS = 2000


def reply_limit(spec: ModelSpec) -> int:
    if "max_tokens" in spec.model_fields_set or not thinks(spec):
        return spec.max_tokens
    # Many endpoints reject a request whose prompt and `max_tokens` together pass the context.
    context = facts_of(spec).get("max_input_tokens")
    return min(THINKER_MAX_TOKENS, max(spec.max_tokens, context // 2)) if context else THINKER_MAX_TOKENS


def time_limit_s(spec: ModelSpec) -> float:
    is_chosen = "timeout_s" in spec.model_fields_set
    return spec.timeout_s if is_chosen or not thinks(spec) else THINKER_TIMEOUT_S


def thinking_tokens(spec: ModelSpec) -> int:
    allowance = _THINKING_TOKENS.get(spec.reasoning_effort or "", _USUAL_THINKING_TOKENS)
    return min(allowance, reply_limit(spec)) if thinks(spec) else 0
