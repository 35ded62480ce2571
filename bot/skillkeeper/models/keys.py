"""Which key a model is sent, and what to say when it is of no use."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address

import httpx

from skillkeeper.config import CONFIG_FILE, ModelSpec
from skillkeeper.config.models import OLLAMA_PREFIXES, ModelsConfig, Role, unless_keyless
from skillkeeper.errors import UsageError

_STAND_IN = "none"
"""Self-hosted endpoints often need no key, but client libraries insist on one."""
_WELL_KNOWN = {"anthropic": "ANTHROPIC_API_KEY", "openai": "OPENAI_API_KEY"}
"""For these, litellm is not asked, since importing it takes seconds."""


@dataclass(frozen=True)
class Key:
    value: str | None = field(repr=False)
    """None leaves it to litellm, for providers that have other credentials."""
    advice: str = "Set a valid key."

    def hidden_in(self, text: str) -> str:
        return text.replace(self.value, "<secret>") if self.value and self.value != _STAND_IN else text


def require_keys(models: ModelsConfig, *roles: Role) -> None:
    """For a command that has --keyless, before it does any work. No provider is called."""
    with unless_keyless():
        for spec in [models.of(role) for role in roles]:
            provider = spec.name.partition("/")[0]
            if not spec.is_hosted or spec.name.startswith(OLLAMA_PREFIXES):
                continue
            if provider in _WELL_KNOWN or spec.api_key_env is not None:
                key_for(spec, spec.name, provider)
            elif not spec.api_base and not os.environ.get(f"{provider.upper()}_API_KEY"):
                from skillkeeper.models.hosted.route import Route

                Route(spec)


def key_for(spec: ModelSpec, name: str, provider: str) -> Key:
    """`name` is the model's name as litellm is given it."""
    if spec.api_key_env == "":
        return Key(_STAND_IN, f"Name its variable in `api_key_env` in {CONFIG_FILE}.")
    variables = [spec.api_key_env] if spec.api_key_env else _usual_variables(name, provider)
    if not variables:
        return Key(None)
    is_in_the_clear = not spec.api_key_env and _is_in_the_clear(spec.api_base)
    for variable in variables:
        # A secret that was pasted with its line ending would make an illegal header.
        if not (value := os.environ.get(variable, "").strip()):
            continue
        if not (value.isascii() and value.isprintable()):
            raise UsageError(f"{variable} holds characters that no key has.", "Paste the key again.")
        if is_in_the_clear:
            advice = f'{variable} was not sent over plain http: to send it, set `api_key_env = "{variable}"`.'
            return Key(_STAND_IN, advice)
        return Key(value, f"Set a valid key in {variable}.")
    if not spec.api_key_env and os.environ.get(f"{provider.upper()}_AUTH_TOKEN") and not is_in_the_clear:
        return Key(None)
    if spec.api_base and not spec.api_key_env:
        return Key(_STAND_IN, _lack_of(variables))
    raise UsageError(f"The model `{spec.name}` has no key.", _lack_of(variables))


def _lack_of(variables: list[str]) -> str:
    if empty := next((variable for variable in variables if variable in os.environ), None):
        return (
            f"{empty} is empty. In GitHub Actions, that is a secret which is unset, or withheld from "
            "this run: add it under Settings > Secrets and variables > Actions."
        )
    return f"Set {' or '.join(variables)}."


def _usual_variables(name: str, provider: str) -> list[str]:
    """litellm names only those that are missing, and counts an empty one as present."""
    if variable := _WELL_KNOWN.get(provider):
        missing = [variable] * (variable not in os.environ)
    else:
        from skillkeeper.models.hosted.library import litellm

        missing = litellm.validate_environment(name)["missing_keys"]
    usual = {f"{provider.upper().replace('_', '')}APIKEY", *["GOOGLEAPIKEY"] * (provider == "gemini")}
    present = sorted(variable for variable in os.environ if variable.replace("_", "") in usual)
    return [*present, *(variable for variable in missing if variable.endswith("_API_KEY"))]


def _is_in_the_clear(api_base: str | None) -> bool:
    url = httpx.URL(api_base or "")
    with suppress(ValueError):
        return url.scheme == "http" and not ip_address(url.host).is_loopback
    return url.scheme == "http" and url.host != "localhost"
