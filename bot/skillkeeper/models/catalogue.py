"""What is published about a model: prices, limits and abilities, under the keys of litellm's list."""

import json
import os
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from skillkeeper.config import ModelSpec

Facts = dict[str, Any]

_OPENROUTER = "https://openrouter.ai/api/v1"
_LIST_TIMEOUT_S = 10


def facts_of(spec: ModelSpec) -> Facts:
    """Empty for a model that no list has. It needs no key."""
    if not spec.is_hosted:
        return {}
    name = spec.name.replace("responses/", "")
    model = name.partition("/")[2]
    listed = _litellm_list().get(name) or _litellm_list().get(model) or {}
    return listed | _openrouter_facts(base, model) if (base := _openrouter_base(spec)) else listed


def thinks(spec: ModelSpec) -> bool:
    """Whether it reasons before it answers, which counts towards `max_tokens` and the bill."""
    if not spec.is_hosted:
        return False
    # A gateway's list says that a model can think. Its maker's says whether it does so unasked.
    own_name = spec.name.rpartition("/")[2].partition(":")[0]
    makers = _litellm_list().get(own_name) or _litellm_list().get(own_name.replace(".", "-")) or {}
    facts = facts_of(spec) | makers
    if facts.get("thinking_always_on"):
        return True
    if spec.reasoning_effort:
        return spec.reasoning_effort != "none"
    if "claude" in spec.name:
        return bool(facts.get("thinking_on_by_default"))
    return bool(facts.get("supports_reasoning")) and facts.get("default_reasoning_effort") != "none"


@cache
def _litellm_list() -> dict[str, Facts]:
    """The file that litellm ships, read here because importing litellm takes seconds."""
    file = distribution("litellm").locate_file("litellm/model_prices_and_context_window_backup.json")
    return dict(json.loads(Path(str(file)).read_bytes()))


def _openrouter_base(spec: ModelSpec) -> str | None:
    if spec.name.startswith("openrouter/"):
        return spec.api_base or os.environ.get("OPENROUTER_API_BASE") or _OPENROUTER
    return spec.api_base if spec.api_base and spec.api_base.startswith(_OPENROUTER) else None


def _openrouter_facts(base: str, model: str) -> Facts:
    """A suffix such as `:nitro` picks a route, and need not have an entry of its own."""
    models = _openrouter_list(base)
    return models.get(model) or models.get(model.partition(":")[0]) or {}


@cache
def _openrouter_list(base: str) -> dict[str, Facts]:
    """Empty if it cannot be had: each reply then tells its own cost."""
    import requests

    try:
        entries = requests.get(f"{base.rstrip('/')}/models", timeout=_LIST_TIMEOUT_S).json()["data"]
        return {entry["id"]: _in_litellms_terms(entry) for entry in entries}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return {}


def _in_litellms_terms(entry: dict[str, Any]) -> Facts:
    pricing = entry.get("pricing") or {}
    facts = {
        "max_input_tokens": entry.get("context_length"),
        "max_output_tokens": (entry.get("top_provider") or {}).get("max_completion_tokens"),
        "supports_vision": "image" in ((entry.get("architecture") or {}).get("input_modalities") or ()),
    }
    if parameters := entry.get("supported_parameters"):
        facts["supports_function_calling"] = "tools" in parameters
        facts["supports_response_schema"] = "structured_outputs" in parameters
        facts["supports_reasoning"] = "reasoning" in parameters
    else:
        facts["supports_function_calling"] = True
    for theirs, ours in (
        ("prompt", "input_cost_per_token"),
        ("completion", "output_cost_per_token"),
        ("input_cache_write", "cache_creation_input_token_cost"),
    ):
        # A router, whose price depends on its choice, lists -1.
        if (price := float(pricing.get(theirs) or -1)) >= 0:
            facts[ours] = price
    return facts
